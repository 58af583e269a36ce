package main

import "github.com/lossybench/lossybench/node/load"

// A store is the state that Raft replicates. Every node applies the same commands in the same order.
type store map[load.Value]load.Value

func (s store) apply(command load.Request) (load.Value, error) {
	value, exists := s[command.Key]
	switch {
	case command.Type == "write":
		s[command.Key] = command.Value
	case !exists:
		return "", load.ErrNotFound
	case command.Type == "read":
		return value, nil
	case value != command.From:
		return "", load.ErrMismatch
	default:
		s[command.Key] = command.To
	}
	return "", nil
}

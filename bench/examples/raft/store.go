package main

import (
	"errors"

	"github.com/lossybench/lossybench/node/load"
)

// A store is the state that Raft replicates. Every node applies the same commands in the same order.
type store struct {
	values map[load.Value]load.Value
	// applied holds the ids of updates. The network may repeat a forwarded one, which then stands in the log twice.
	applied map[int]bool
}

func newStore() store { return store{map[load.Value]load.Value{}, map[int]bool{}} }

func (s store) apply(command load.Request) (load.Value, error) {
	if s.applied[command.MsgID] {
		return "", errors.New("the update was applied before")
	}
	if command.Type != "read" {
		s.applied[command.MsgID] = true
	}
	value, exists := s.values[command.Key]
	switch {
	case command.Type == "write":
		s.values[command.Key] = command.Value
	case !exists:
		return "", load.ErrNotFound
	case command.Type == "read":
		return value, nil
	case value != command.From:
		return "", load.ErrMismatch
	default:
		s.values[command.Key] = command.To
	}
	return "", nil
}

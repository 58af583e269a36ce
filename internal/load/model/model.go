// Package model says what clients may ask of a system, and which answers are right.
// Each model has its parameters, its requests, its final reads and its check. The
// requests and answers are the bodies of Maelstrom's messages.
package model

import (
	"math/rand/v2"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// A Model is a kind of service, such as a key-value store.
type Model struct {
	Name string
	// Summary completes the words "nodes must".
	Summary string
	Params  []node.Param
	// Results names the field in which the answer to a type of request holds its result.
	Results map[string]string
	// GrowsSet says that a read lists the values that a node knows.
	GrowsSet bool

	generator func(Settings) Generator
	check     func(*History) error
}

// All returns every model.
func All() []*Model {
	return []*Model{
		{
			Name: "echo", Summary: "return each request's text",
			generator: plain(echoRequests, false), Results: map[string]string{"echo": "echo"}, check: checkEcho,
		},
		{
			Name: "unique-ids", Summary: "never hand out the same id twice",
			generator: plain(generateRequests, false), Results: map[string]string{"generate": "id"}, check: checkUniqueIDs,
		},
		{
			Name: "broadcast", Summary: "spread each value to all nodes", Params: []node.Param{settleParam()},
			generator: plain(halfReads(func(id int, _ *rand.Rand) Request { return Request{Type: "broadcast", Message: Number(id)} }), true),
			Results:   map[string]string{Read: "messages"}, GrowsSet: true, check: checkSet,
		},
		{
			Name: "g-set", Summary: "replicate a set that only grows", Params: []node.Param{settleParam()},
			generator: plain(halfReads(func(id int, _ *rand.Rand) Request { return Request{Type: "add", Element: Number(id)} }), true),
			Results:   map[string]string{Read: "value"}, GrowsSet: true, check: checkSet,
		},
		{
			Name: "g-counter", Summary: "replicate a counter that only grows", Params: []node.Param{settleParam()},
			generator: plain(deltas(1, 2, 3, 4, 5), true), Results: map[string]string{Read: "value"}, check: checkCounter,
		},
		{
			Name: "pn-counter", Summary: "replicate a counter that rises and falls", Params: []node.Param{settleParam()},
			generator: plain(deltas(-4, -3, -2, -1, 1, 2, 3, 4, 5), true), Results: map[string]string{Read: "value"}, check: checkCounter,
		},
		{
			Name: "lin-kv", Summary: "serve a linearizable key-value store", Params: []node.Param{checkTimeoutParam()},
			generator: plain(registerRequests, false), Results: map[string]string{Read: "value"}, check: checkLinearizable,
		},
	}
}

// Named returns nil if there is no such model.
func Named(name string) *Model {
	for _, m := range All() {
		if m.Name == name {
			return m
		}
	}
	return nil
}

// Settings are a model with the values of its parameters in one trial. One that it lacks is zero.
type Settings struct {
	Model *Model
	Seed  uint64
	// Settle is the time that the nodes get to agree before the final reads.
	Settle time.Duration

	checkTimeout time.Duration
}

// With reads the model's parameters.
func (m *Model) With(seed uint64, p node.Params) Settings {
	return Settings{Model: m, Seed: seed, Settle: p.Duration("settle"), checkTimeout: p.Duration("check-timeout")}
}

// Validate refuses settings that cannot work with a load of so many operations. It takes 0 if their number is not known.
func (s Settings) Validate(int) error { return nil }

func settleParam() node.Param {
	return node.Param{Name: "settle", Help: "the time that nodes get to agree before the final reads", Default: "10s", Parse: node.DurationAtLeast(0)}
}

func checkTimeoutParam() node.Param {
	return node.Param{Name: "check-timeout", Help: "the time limit of the check for linearizability", Default: "10s", Parse: node.DurationAtLeast(time.Millisecond)}
}

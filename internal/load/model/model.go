// Package model says what clients may ask of a system, and which answers are right.
// Each model has its parameters, its requests, its final reads and its check. The
// requests and answers are the bodies of Maelstrom's messages.
//
// Every value that clients write is a number that names the one operation which wrote
// it. That lets each check run in about linear time, without a search.
package model

import (
	"slices"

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

	generator func(*source) Generator
	check     func(*History) error
}

// All returns every model.
func All() []*Model {
	models := []*Model{
		{
			Name: "echo", Summary: "return each request's text", Params: []node.Param{valueSizeParam()},
			Results: map[string]string{"echo": "echo"}, generator: newEchoes, check: checkEcho,
		},
		{
			Name: "unique-ids", Summary: "never hand out the same id twice",
			Results: map[string]string{"generate": "id"}, generator: newIDRequests, check: checkUniqueIDs,
		},
		{
			Name: "broadcast", Summary: "spread each value to all nodes", Params: []node.Param{readsParam(), valueSizeParam(), settleParam()},
			Results: map[string]string{Read: "messages"}, GrowsSet: true, generator: newBroadcasts, check: checkSet,
		},
		{
			Name: "g-set", Summary: "replicate a set that only grows", Params: []node.Param{readsParam(), valueSizeParam(), settleParam()},
			Results: map[string]string{Read: "value"}, GrowsSet: true, generator: newElements, check: checkSet,
		},
		{
			Name: "g-counter", Summary: "replicate a counter that only grows", Params: []node.Param{readsParam(), settleParam()},
			Results: map[string]string{Read: "value"}, generator: deltas(0, 4), check: checkCounter,
		},
		{
			Name: "pn-counter", Summary: "replicate a counter that rises and falls", Params: []node.Param{readsParam(), settleParam()},
			Results: map[string]string{Read: "value"}, generator: deltas(-5, 4), check: checkCounter,
		},
		{
			Name: "lin-kv", Summary: "serve a linearizable key-value store", Params: storeParams(),
			Results: map[string]string{Read: "value"}, generator: newRegisterRequests, check: checkRegisters,
		},
		{
			Name: "kafka", Summary: "serve append-only logs", Params: append(storeParams(), settleParam()),
			Results: map[string]string{send: "offset", poll: "msgs", listOffsets: "offsets"}, generator: newLogRequests, check: checkLogs,
		},
		{
			Name: "txn-rw-register", Summary: "run transactions that read and write keys", Params: append(storeParams(), consistencyParam(), settleParam()),
			Results: map[string]string{txn: "txn"}, generator: newTransactions, check: checkTransactions,
		},
	}
	for _, m := range models {
		m.Params = slices.Clip(append(m.Params, checkTimeoutParam()))
	}
	return models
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

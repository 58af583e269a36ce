package model

import (
	"math/rand/v2"
	"strconv"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/node"
)

// Read is the type of a request that returns a node's state.
const Read = "read"

// A Request is the body of a client's message.
type Request struct {
	Type string `json:"type"`
	// MsgID is the id of the operation. The clients set it.
	MsgID   int    `json:"msg_id"`
	Echo    string `json:"echo,omitzero"`
	Message JSON   `json:"message,omitzero"`
	Element JSON   `json:"element,omitzero"`
	Delta   JSON   `json:"delta,omitzero"`
	Key     JSON   `json:"key,omitzero"`
	Value   JSON   `json:"value,omitzero"`
	From    JSON   `json:"from,omitzero"`
	To      JSON   `json:"to,omitzero"`
}

// A Generator makes the requests of all clients of one trial.
type Generator interface {
	// Next makes a request of the load. The ids count from 1, without gaps.
	Next(id int, client string) Request
	// FinalReads lists what to ask once the load has ended and the nodes have settled.
	FinalReads(alive []node.ID) []FinalRead
	// Ended takes each operation that has ended. After a final read that was served, it may return more of them.
	Ended(*Operation) []FinalRead
}

// A FinalRead is repeated until it is served, or the clients give up.
type FinalRead struct {
	Node    node.ID
	Request Request
}

// NewGenerator gives every process the same requests, and every cell of a sweep too.
func (s Settings) NewGenerator() Generator { return s.Model.generator(s) }

// A plainGenerator's requests do not depend on answers.
type plainGenerator struct {
	next       func(id int) Request
	readsNodes bool
}

func plain(requests func(*rand.Rand) func(int) Request, readsNodes bool) func(Settings) Generator {
	return func(s Settings) Generator { return plainGenerator{requests(seed.Rand(s.Seed, "requests")), readsNodes} }
}

func (g plainGenerator) Next(id int, _ string) Request { return g.next(id) }
func (plainGenerator) Ended(*Operation) []FinalRead    { return nil }

func (g plainGenerator) FinalReads(alive []node.ID) (reads []FinalRead) {
	if !g.readsNodes {
		return nil
	}
	for _, id := range alive {
		reads = append(reads, FinalRead{id, Request{Type: Read}})
	}
	return reads
}

func echoRequests(*rand.Rand) func(int) Request {
	return func(id int) Request { return Request{Type: "echo", Echo: "Please echo " + strconv.Itoa(id)} }
}

func generateRequests(*rand.Rand) func(int) Request {
	return func(int) Request { return Request{Type: "generate"} }
}

// halfReads starts with an update, so that even the smallest load has one.
func halfReads(update func(id int, random *rand.Rand) Request) func(*rand.Rand) func(int) Request {
	return func(random *rand.Rand) func(int) Request {
		return func(id int) Request {
			if id > 1 && random.IntN(2) == 0 {
				return Request{Type: Read}
			}
			return update(id, random)
		}
	}
}

func deltas(choices ...int) func(*rand.Rand) func(int) Request {
	return halfReads(func(_ int, random *rand.Rand) Request {
		return Request{Type: "add", Delta: Number(choices[random.IntN(len(choices))])}
	})
}

// operationsPerKey is small, since the check's cost can double with each concurrent operation.
const operationsPerKey = 24

// registerRequests uses one key at a time. Each update writes its own id, so a
// value names the one operation that can have written it.
func registerRequests(random *rand.Rand) func(int) Request {
	var written int
	return func(id int) Request {
		r := Request{Type: Read, Key: Number(1 + (id-1)/operationsPerKey)}
		switch choice := random.IntN(4); {
		case choice == 0 || (id-1)%operationsPerKey == 0:
			r.Type, r.Value, written = "write", Number(id), id
		case choice == 1:
			r.Type, r.From, r.To = "cas", Number(written), Number(id)
			// Otherwise the next cas expects a value that this one has replaced, and must fail.
			if random.IntN(4) > 0 {
				written = id
			}
		}
		return r
	}
}

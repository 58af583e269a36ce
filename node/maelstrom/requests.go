package maelstrom

import (
	"math/rand/v2"
	"strconv"

	"github.com/lossybench/lossybench/internal/base/seed"
)

const read = "read"

// A request is the body of a client's message. No key or value is ever zero.
type request struct {
	Type    string `json:"type"`
	MsgID   int    `json:"msg_id"`
	Echo    string `json:"echo,omitzero"`
	Message int    `json:"message,omitzero"`
	Element int    `json:"element,omitzero"`
	Delta   int    `json:"delta,omitzero"`
	Key     int    `json:"key,omitzero"`
	Value   int    `json:"value,omitzero"`
	From    int    `json:"from,omitzero"`
	To      int    `json:"to,omitzero"`

	NodeID   string              `json:"node_id,omitzero"`
	NodeIDs  []string            `json:"node_ids,omitzero"`
	Topology map[string][]string `json:"topology,omitzero"`
}

// newRequests gives every process the same requests, and every cell of a sweep too.
func (c config) newRequests() func(id int) request { return c.requests(seed.Rand(c.seed, "requests")) }

// updates counts the load's requests that are not reads.
func (c config) updates() (count int) {
	next := c.newRequests()
	for id := range c.operations() {
		if next(id+1).Type != read {
			count++
		}
	}
	return count
}

func echoRequests(*rand.Rand) func(int) request {
	return func(id int) request { return request{Type: "echo", Echo: "Please echo " + strconv.Itoa(id)} }
}

func generateRequests(*rand.Rand) func(int) request {
	return func(int) request { return request{Type: "generate"} }
}

// halfReads starts with an update, so that even the smallest load has one.
func halfReads(update func(id int, random *rand.Rand) request) func(*rand.Rand) func(int) request {
	return func(random *rand.Rand) func(int) request {
		return func(id int) request {
			if id > 1 && random.IntN(2) == 0 {
				return request{Type: read}
			}
			return update(id, random)
		}
	}
}

func deltas(choices ...int) func(*rand.Rand) func(int) request {
	return halfReads(func(_ int, random *rand.Rand) request {
		return request{Type: "add", Delta: choices[random.IntN(len(choices))]}
	})
}

// operationsPerKey is small, since the check's cost can double with each concurrent operation.
const operationsPerKey = 24

// registerRequests uses one key at a time. Each update writes its own id, so a
// value names the one operation that can have written it.
func registerRequests(random *rand.Rand) func(int) request {
	var written int
	return func(id int) request {
		r := request{Type: read, Key: 1 + (id-1)/operationsPerKey}
		switch choice := random.IntN(4); {
		case choice == 0 || (id-1)%operationsPerKey == 0:
			r.Type, r.Value, written = "write", id, id
		case choice == 1:
			r.Type, r.From, r.To = "cas", written, id
			// Otherwise the next cas expects a value that this one has replaced, and must fail.
			if random.IntN(4) > 0 {
				written = id
			}
		}
		return r
	}
}

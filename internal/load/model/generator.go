package model

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/node"
)

// A Generator makes the requests of all clients of one trial.
type Generator interface {
	// Next makes a request of the load. The ids count from 1.
	Next(id int, client string) Request
	// FinalReads lists the first things to ask once the load has ended and the nodes
	// have settled. It depends only on what Ended has taken.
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
func (s Settings) NewGenerator() Generator {
	return s.Model.generator(&source{Settings: s, random: seed.Rand(s.Seed, "requests")})
}

// zipfExponent is that of YCSB.
const zipfExponent = 0.99

// A source draws what the settings describe.
type source struct {
	Settings
	random *rand.Rand
	// weights holds the running sums of the keys' weights under Zipf's law.
	weights []float64
}

// isRead makes the first operation an update, so that even the smallest load has one.
func (s *source) isRead(id int) bool { return id > 1 && s.random.Float64() < s.reads }

// key draws a key. If keys move, atOnce of them are in use, and a new one comes after each stay operations.
func (s *source) key(id, atOnce, stay int) int {
	switch {
	case s.keys == 0:
		return (id-1)/stay + s.random.IntN(atOnce)
	case !s.zipf:
		return s.random.IntN(s.keys)
	}
	for sum := 0.0; len(s.weights) < s.keys; {
		sum += math.Pow(float64(len(s.weights)+1), -zipfExponent)
		s.weights = append(s.weights, sum)
	}
	key, _ := slices.BinarySearch(s.weights, s.random.Float64()*s.weights[s.keys-1])
	return key
}

// keyOrFirst also keeps key 0 in use while the keys move. In a closed loop, some clients
// move on faster than others, and would otherwise never work on the same key at once.
func (s *source) keyOrFirst(id, atOnce, stay int) int {
	const firstKeyShare = 4
	if s.keys == 0 && s.random.IntN(firstKeyShare) == 0 {
		return 0
	}
	return s.key(id, atOnce, stay)
}

// stateless is a generator without final reads.
type stateless func(id int) Request

func (next stateless) Next(id int, _ string) Request { return next(id) }
func (stateless) FinalReads([]node.ID) []FinalRead   { return nil }
func (stateless) Ended(*Operation) []FinalRead       { return nil }

// replicated is a generator for one object, which is read from every node at the end.
type replicated struct{ stateless }

func withReads(s *source, update func(id int) Request) Generator {
	return replicated{func(id int) Request {
		if s.isRead(id) {
			return Request{Type: Read}
		}
		return update(id)
	}}
}

func (replicated) FinalReads(alive []node.ID) (reads []FinalRead) {
	for _, id := range alive {
		reads = append(reads, FinalRead{id, Request{Type: Read}})
	}
	return reads
}

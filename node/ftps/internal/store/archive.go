package store

import (
	"errors"
	"iter"
	"math"
	"math/rand/v2"

	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/raft"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
)

// An Archive is the log as one store's disk has it. It includes the last entries,
// which the store cannot tell to be committed or not.
type Archive struct {
	ledger *ledger
	// committed is the last entry that the store knew to be.
	committed int
}

// ReadArchive reads a disk without the other stores.
func ReadArchive(image storage.Image) (*Archive, error) {
	r, err := splitState(&image)
	if err != nil {
		return nil, err
	}
	if !r.founded {
		return nil, errors.New("its store never kept a log")
	}
	n, err := readNotes(image.Notes)
	if err != nil {
		return nil, err
	}
	s := &Store{events: silence{}, current: newLedger()}
	config := raft.Config{Self: r.identity, Founders: r.founders, Committed: math.MaxInt, Rand: rand.New(rand.NewPCG(0, 0))}
	if _, err := raft.New(config, host{s}, image); err != nil {
		return nil, err
	}
	return &Archive{s.current, n.committed}, nil
}

type silence struct{ EventSink }

func (silence) Grew(string, int) {}

// Topics lists the topics by name.
func (a *Archive) Topics() []durable.TopicAccount { return a.ledger.account() }

// Payloads yields the stored publications of one of the topics, in order.
func (a *Archive) Payloads(topic string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, run := range a.ledger.topics[topic].runs {
			for _, payload := range run.All() {
				if !yield(payload) {
					return
				}
			}
		}
	}
}

// Doubtful is the first position of one of the topics that may not have been acknowledged.
func (a *Archive) Doubtful(topic string) int {
	return a.ledger.topics[topic].positionAt(a.committed + 1)
}

package order

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/ftps/layer"
)

// first is the rank of the member that orders.
const first = 0

// A sequencer delivers in the order of the first member's log. That holds its own
// batches, and notes: lists of ranks, each standing for that member's next batch.
// Notes are repaired like any entry, so the survivors of a sequencer agree on how
// far it got.
type sequencer struct {
	group  layer.Group
	unsent []byte
	// done is how much of the next note has been followed.
	done int
}

func newSequencer(group layer.Group, _ node.Params) layer.Order { return &sequencer{group: group} }

func (s *sequencer) Arrived(sender int) {
	if sender != first && s.group.Self() == first {
		s.unsent = append(s.unsent, byte(sender))
		s.group.FlushAfter(0)
	}
	s.follow(false)
}

func (s *sequencer) Flush() {
	for note := range slices.Chunk(s.unsent, wire.MaxExtra) {
		s.group.Send(note)
	}
	s.unsent = s.unsent[:0]
}

// Finish gives what was never ordered the same order everywhere.
func (s *sequencer) Finish() {
	s.follow(true)
	FIFO{s.group}.Finish()
}

func (*sequencer) Awaited() int { return first }

// follow stops at a batch that has not arrived. If the logs are final it skips it
// instead: no survivor has it, so none has delivered anything ordered after it.
func (s *sequencer) follow(final bool) {
	g := s.group
	for entry, ok := g.Next(first); ok; entry, ok = g.Next(first) {
		for ; entry.IsNote && s.done < len(entry.Data); s.done++ {
			sender := int(entry.Data[s.done])
			if sender == first || sender >= g.Size() { // malformed
				continue
			}
			if _, arrived := g.Next(sender); arrived {
				g.Deliver(sender)
			} else if !final {
				return
			}
		}
		s.done = 0
		g.Deliver(first)
	}
}

package group

import "github.com/lossybench/lossybench/node/ftps/internal/wire"

// An ordering decides when the logged batches of one view are delivered. It
// keeps each sender's own order.
type ordering interface {
	// arrived notes another member's new batch.
	arrived(g *Group, origin int)
	// flush sends what the ordering has to say.
	flush(g *Group)
	// deliver delivers all that it can, now that origin's log has grown.
	deliver(g *Group, origin int)
	// finish delivers exactly the cut, to end the view.
	finish(g *Group, cut []int)
}

// fifo delivers each batch as it comes.
type fifo struct{}

func (fifo) arrived(*Group, int) {}

func (fifo) flush(*Group) {}

func (fifo) deliver(g *Group, origin int) {
	for log := &g.peers[origin].log; log.delivered < log.received(); {
		g.deliverNext(origin)
	}
}

func (fifo) finish(g *Group, cut []int) {
	for origin, last := range cut {
		for g.peers[origin].log.delivered < last {
			g.deliverNext(origin)
		}
	}
}

// sequencer delivers in the order of the first member's log. That holds its own
// batches, and orders: lists of ranks, each standing for that member's next
// batch. Orders are logged and repaired like any batch, so the survivors of a
// sequencer agree on how far it got.
type sequencer struct {
	unsent []byte
	// done is how much of the next order has been followed.
	done int
}

func (s *sequencer) arrived(g *Group, origin int) {
	if g.rank == 0 {
		s.unsent = append(s.unsent, byte(origin))
		g.wake()
	}
}

func (s *sequencer) flush(g *Group) {
	if len(s.unsent) > 0 {
		g.emit(wire.Order, s.unsent, 0)
		s.unsent = s.unsent[:0]
	}
}

func (s *sequencer) deliver(g *Group, _ int) { s.follow(g, nil) }

// finish gives what was never ordered the same order everywhere: by rank.
func (s *sequencer) finish(g *Group, cut []int) {
	s.follow(g, cut)
	fifo{}.finish(g, cut)
}

// follow stops at a batch that has not arrived. With a cut it skips it instead:
// no survivor has it, so none has delivered anything ordered after it.
func (s *sequencer) follow(g *Group, cut []int) {
	hasNext := func(origin int) bool {
		log := &g.peers[origin].log
		if cut != nil {
			return log.delivered < cut[origin]
		}
		return log.delivered < log.received()
	}
	for first := &g.peers[0].log; hasNext(0); s.done = 0 {
		for b := *first.at(first.delivered + 1); b.isOrder && s.done < len(b.body); s.done++ {
			switch origin := int(b.body[s.done]); {
			case origin == 0 || origin >= len(g.peers): // malformed
			case hasNext(origin):
				g.deliverNext(origin)
			case cut == nil:
				return
			}
		}
		g.deliverNext(0)
	}
}

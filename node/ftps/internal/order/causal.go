package order

import (
	"encoding/binary"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/layer"
)

// A causal order stamps each batch with a vector clock: how many batches its sender
// had delivered from each other member. A batch waits until as many are delivered here.
//
// A stamp lists, as pairs of a rank and a count, only what has changed since the
// sender's last batch. That batch is delivered first, and has waited for the rest.
type causal struct {
	group layer.Group
	// By rank, delivered counts batches, and stamped is what the last stamp stood for.
	delivered, stamped []uint64
	// waiting is by rank too, and says that the sender's next batch lacks a cause.
	waiting []bool
}

func newCausal(group layer.Group, _ node.Params) layer.Order {
	n := group.Size()
	return &causal{group: group, delivered: make([]uint64, n), stamped: make([]uint64, n), waiting: make([]bool, n)}
}

func (c *causal) Stamp(header []byte) []byte {
	for rank, count := range c.delivered {
		if count > c.stamped[rank] && rank != c.group.Self() {
			header, c.stamped[rank] = binary.AppendUvarint(append(header, byte(rank)), count), count
		}
	}
	return header
}

func (c *causal) Arrived(sender int) {
	for progress := c.drain(sender); progress; {
		progress = false
		for rank, waiting := range c.waiting {
			progress = waiting && c.drain(rank) || progress
		}
	}
}

func (*causal) Flush() {}

// Finish drops a batch whose cause no survivor holds. Its sender has failed too, or
// it would hold that cause.
func (c *causal) Finish() {
	for sender := range c.delivered {
		c.Arrived(sender)
	}
}

// drain delivers what it can of one log, and says whether that was anything.
func (c *causal) drain(sender int) (progress bool) {
	for {
		entry, ok := c.group.Next(sender)
		if c.waiting[sender] = ok && !c.covers(entry.Data); !ok || c.waiting[sender] {
			return progress
		}
		// The count comes first, since the application may publish an answer during the delivery.
		c.delivered[sender]++
		c.group.Deliver(sender)
		progress = true
	}
}

// covers says that all the causes in a stamp are delivered. It ignores a malformed rest.
func (c *causal) covers(stamp []byte) bool {
	for len(stamp) > 0 && int(stamp[0]) < len(c.delivered) {
		count, size := binary.Uvarint(stamp[1:])
		if size <= 0 {
			break
		}
		if c.delivered[stamp[0]] < count {
			return false
		}
		stamp = stamp[1+size:]
	}
	return true
}

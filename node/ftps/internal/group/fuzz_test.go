package group

import (
	"bytes"
	"slices"
	"testing"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/nodetest"
)

// eventful takes a group of three through all that members say to each other.
func (c *cluster) eventful() {
	chat := func(hops int) {
		for range hops / 4 {
			for _, id := range []node.ID{1, 2} {
				c.nodes[id].say("a", kilobyte)
			}
			c.Run(4 * testnet.Hop)
		}
	}
	c.add(4)
	chat(12)
	c.hold(wire.Order, 4, 2)
	chat(4)
	c.Kill(4)
	chat(12)
	c.partition(1)
	c.Run(2 * testnet.Timing.Timeout)
	c.Hold = nil
	chat(32)
	c.nodes[3].group.Leave()
	c.Run(3 * testnet.Timing.Timeout)
}

func narrowCluster(t testing.TB, s stack.Stack) *cluster {
	s.Window = 8 << 10
	return newCluster(t, s, 3)
}

func FuzzMessage(f *testing.F) {
	c, seen := narrowCluster(f, svOT), map[node.Kind]bool{}
	c.Delivered = func(p nodetest.Packet) {
		if !seen[p.Kind] {
			seen[p.Kind] = true
			f.Add(uint8(p.Kind), slices.Clone(p.Data))
			f.Add(uint8(p.Kind), slices.Clone(p.Data[:len(p.Data)/2]))
		}
	}
	c.eventful()
	// It claims 65,535 repairs, and holds none.
	f.Add(uint8(wire.Cut), []byte{1, 1, 1, 1, 1, 1, 1, 0, 0xff, 0xff, 3})
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		testnet.Decode(t, data, func() wire.Body { return &message{kind: node.Kind(kind)} })
	})
}

// Members that lie can break every promise but these: no panic, no endless
// loop, and no hoard.
func FuzzMangledTraffic(f *testing.F) {
	for i, edits := range testnet.Edits(240) {
		f.Add(uint8(i), edits)
	}
	f.Fuzz(func(t *testing.T, qos uint8, edits []byte) {
		c := narrowCluster(t, stacks[int(qos)%len(stacks)])
		testnet.Mangle(&c.Network, edits)
		c.eventful()
		for id, p := range c.nodes {
			if p.logged() > 8*p.stack.Window {
				t.Errorf("node %d keeps %d bytes", id, p.logged())
			}
		}
	})
}

func TestASenderThatIgnoresTheWindowIsDropped(t *testing.T) {
	c := newCluster(t, sv, 2)
	flooder, victim := c.nodes[1], c.nodes[2]
	body := bytes.Repeat([]byte{0xff}, wire.MaxPayload)
	limit := 4*sv.Window + wire.MaxMembers*minShare + 2*len(body)
	for number := 1; !victim.saw(wire.Suspected); number++ {
		for offset := 0; offset < len(body); offset += pieceBytes {
			flooder.group.send(2, message{
				kind: wire.Data, origin: flooder.group.rank, number: number, size: len(body), offset: offset, body: body[offset:][:pieceBytes],
			})
		}
		if c.Run(testnet.Hop); victim.logged() > limit || number > 100 {
			t.Fatalf("node 2 keeps %d bytes of %d batches, and suspects nothing", victim.logged(), number)
		}
	}
}

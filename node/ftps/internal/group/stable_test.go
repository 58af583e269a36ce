package group

import (
	"slices"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/nodetest"
)

var kilobyte = strings.Repeat("x", 1<<10)

func TestMembersThatNeverSendStillAcknowledge(t *testing.T) {
	eachStack(t, func(t *testing.T, s stack.Stack) {
		s.Window = 8 << 10
		c := newCluster(t, s, 3)
		sender, view := c.nodes[1], c.nodes[1].view()
		// Acks on heartbeats alone would let through too few windows in the time.
		const messages = 600
		sender.say(slices.Repeat([]string{kilobyte}, messages)...)
		c.await("all deliveries", func() bool { return len(c.nodes[2].in(view)) == messages })
		// This one is too small to ask for an ack.
		sender.say("tail")
		c.await("empty logs", func() bool { return sender.logged()+c.nodes[2].logged()+c.nodes[3].logged() == 0 })
		if sender.group.Unstable() > 0 || sender.view().ID != view.ID {
			t.Fatalf("all should be stable in the first view\n%s", c)
		}
	})
}

func TestSendersAcknowledgeEachOther(t *testing.T) {
	c := newCluster(t, sv, 2)
	// Neither is ever idle, or sends enough to ask for an ack.
	for range 200 {
		c.nodes[1].say("a")
		c.nodes[2].say("b")
		c.Run(testnet.Hop)
	}
	if kept := c.nodes[1].logged() / batchOverhead; kept > 100 {
		t.Fatalf("about %d of 400 batches are still kept", kept)
	}
}

func TestAStalledReceiverMeetsBackpressureAndThenEviction(t *testing.T) {
	for name, stall := range map[string]func(*cluster){
		"stopped": func(c *cluster) { c.Pause(1, true) },
		"alive, and behind": func(c *cluster) {
			c.hold(wire.Data, 2, 1)
			c.Delivered = func(nodetest.Packet) { c.nodes[1].hub.heard[2] = true }
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachStack(t, func(t *testing.T, s stack.Stack) {
				s.Window, s.EvictAfter = 64<<10, soon/2
				c := newCluster(t, s, 3)
				sender, old := c.nodes[2], c.nodes[2].view()
				stall(c)
				const messages = 1000
				sender.say(slices.Repeat([]string{kilobyte}, messages)...)
				c.await("the eviction", func() bool {
					if held := max(sender.logged(), c.nodes[3].logged(), testnet.Queued(&c.Network, 1)); held > 2*s.Window {
						t.Fatalf("%d bytes wait for node 1, with a window of %d", held, s.Window)
					}
					return sender.view().ID != old.ID
				})
				next := c.awaitView(2, 3)
				c.await("the backlog", func() bool { return len(c.nodes[3].in(old))+len(c.nodes[3].in(next)) == messages })

				c.Pause(1, false)
				c.Hold, c.Delivered = nil, nil
				if c.awaitView(1, 2, 3); !c.nodes[1].saw(wire.Evicted) {
					t.Fatalf("node 1 was not told\n%s", c)
				}
			})
		})
	}
}

func TestLoadCausesNoSuspicion(t *testing.T) {
	c := newCluster(t, svOT, 3)
	view := c.nodes[1].view()
	// A backlog trickles over one link for many timeouts, with all heartbeats behind it.
	const batches = 30
	next := c.Now()
	c.Hold = func(p nodetest.Packet) bool {
		if p.From != 1 || p.To != 2 || p.Kind != wire.Data {
			return false
		}
		if c.Now() < next {
			return true
		}
		next = c.Now() + testnet.Timing.Heartbeat
		return false
	}
	for range batches {
		c.nodes[1].say(kilobyte)
	}
	c.await("the backlog", func() bool { return len(c.nodes[2].in(view)) == batches })
	c.expectCalm(1, 2, 3)
}

func TestAStarvedProcessBlamesNobody(t *testing.T) {
	c := newCluster(t, sv, 3)
	// As when the whole machine stalls: each wakes to a clock far past its timeout.
	for _, paused := range []bool{true, false} {
		for id := range c.nodes {
			c.Pause(id, paused)
		}
		c.Run(soon)
	}
	c.expectCalm(1, 2, 3)
}

func (c *cluster) expectCalm(ids ...node.ID) {
	c.t.Helper()
	if slices.ContainsFunc(ids, func(id node.ID) bool { return len(c.nodes[id].events) > 0 }) {
		c.t.Fatalf("the view was disturbed\n%s", c)
	}
}

func TestAGapEndsTheView(t *testing.T) {
	for name, after := range map[string]func(*process){
		"before a batch":     func(p *process) { p.say("second") },
		"before a heartbeat": func(*process) {},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, sv, 2)
			old := c.nodes[1].view()
			c.Delivered = func(p nodetest.Packet) {
				if p.Kind == wire.Data {
					clear(p.Data)
					c.Delivered = nil
				}
			}
			c.nodes[1].say("lost")
			after(c.nodes[1])
			c.await("a suspicion", func() bool { return c.nodes[2].saw(wire.Suspected) })
			c.awaitView(1, 2)
			c.expect(old, "", 2)
		})
	}
}

func TestTheLargestMulticastFitsAfterANearlyFullBatch(t *testing.T) {
	s := svOT
	s.Batch, s.Window = 512<<10, 16<<20
	c := newCluster(t, s, 2)
	want := []string{"", strings.Repeat("a", s.Batch-10), strings.Repeat("b", wire.MaxPayload+3+2*wire.MaxTopic)}
	c.nodes[1].say(want...)
	if c.Run(3 * testnet.Hop); !slices.Equal(c.nodes[2].in(c.nodes[2].view()), want) {
		t.Fatal("the multicasts did not arrive intact")
	}
}

package group

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/nodetest"
)

func TestASenderDiesMidMulticast(t *testing.T) {
	eachStack(t, func(t *testing.T, s stack.Stack) {
		c := newCluster(t, s, 4)
		old, sender := c.nodes[1].view(), c.nodes[1]
		sender.say("all")
		c.Run(testnet.Hop)
		c.hold(wire.Data, 1, 3, 4)
		sender.say("some")
		sender.say("more")
		c.Run(testnet.Hop)
		sender.say("none")
		c.Kill(1)
		c.awaitView(2, 3, 4)
		c.expect(old, "all some more", 2, 3, 4)
	})
}

func TestTheOnlyHolderOfADeadSendersMessageDiesToo(t *testing.T) {
	eachStack(t, func(t *testing.T, s stack.Stack) {
		for _, repaired := range [][]node.ID{nil, {3}} {
			c := newCluster(t, s, 4)
			old := c.nodes[1].view()
			c.hold(wire.Data, 1, 3, 4)
			c.nodes[1].say("rare")
			c.Run(testnet.Hop)
			unrepaired, want := []node.ID{3, 4}, ""
			if repaired != nil {
				unrepaired, want = []node.ID{4}, "rare"
			}
			repairing := c.hold(wire.Repair, 2, unrepaired...)
			c.Kill(1)
			repairing()
			c.Kill(2)
			c.awaitView(3, 4)
			c.expect(old, want, 3, 4)
		}
	})
}

func TestAMessageStaysUntilEveryMemberHasIt(t *testing.T) {
	for _, slow := range []node.ID{2, 3, 4} {
		c := newCluster(t, sv, 4)
		old := c.nodes[1].view()
		c.hold(wire.Data, 1, slow)
		c.nodes[1].say("late")
		c.Run(testnet.Timing.Timeout - 2*testnet.Timing.Heartbeat)
		c.Kill(1)
		c.awaitView(2, 3, 4)
		c.expect(old, "late", 2, 3, 4)
	}
}

func TestABatchThatWasStillFillingLeavesInItsView(t *testing.T) {
	c := newCluster(t, sv, 3)
	old := c.nodes[1].view()
	c.Delivered = func(p nodetest.Packet) {
		if p.Kind == wire.Propose && p.To == 2 {
			c.nodes[2].group.Multicast(nil, []byte("just in time"))
		}
	}
	c.Kill(1)
	c.awaitView(2, 3)
	c.expect(old, "just in time", 2, 3)
}

func TestABatchFromAnEarlierViewIsDropped(t *testing.T) {
	c := newCluster(t, sv, 3)
	old := c.nodes[1].view()
	c.hold(wire.Data, 1, 2)
	c.nodes[1].say("stale")
	c.await("the view to end", func() bool { return c.nodes[2].view().ID != old.ID })
	c.Hold = nil
	merged := c.awaitView(1, 2, 3)
	c.expect(old, "", 2)
	c.expect(merged, "", 1, 2, 3)
}

func TestTheSequencerDiesWithAnOrderHalfSent(t *testing.T) {
	c := newCluster(t, svOT, 4)
	old := c.nodes[1].view()
	// Leftovers go by rank, 3 before 2 before 1, so a lost order would show.
	ordering := c.hold(wire.Order, 4, 2, 3)
	c.nodes[1].say("a")
	c.nodes[2].say("b")
	ordering()
	c.expect(old, "a b", 1)
	c.expect(old, "", 2, 3)
	c.nodes[1].say("y")
	c.nodes[3].say("x")
	c.Kill(4)
	c.awaitView(1, 2, 3)
	c.expect(old, "a b x y", 1, 2, 3)
}

func TestAnOrderNamesAMessageThatNoSurvivorHas(t *testing.T) {
	c := newCluster(t, svOT, 5)
	old := c.nodes[1].view()
	c.hold(wire.Data, 4, 1, 2, 3)
	c.nodes[4].say("lost")
	c.nodes[1].say("a")
	c.nodes[2].say("b")
	c.Run(3 * testnet.Hop)
	c.expect(old, "lost a b", 5)
	c.Kill(4)
	c.Kill(5)
	c.awaitView(1, 2, 3)
	c.expect(old, "a b", 1, 2, 3)
}

func TestTheCoordinatorGoesDuringAFlush(t *testing.T) {
	ways := map[string]func(*cluster){
		"dies":   func(c *cluster) { c.Kill(5) },
		"hangs":  func(c *cluster) { c.Pause(5, true) },
		"leaves": func(c *cluster) { c.nodes[5].group.Leave(); c.Run(testnet.Hop); c.Hold = nil },
	}
	eachStack(t, func(t *testing.T, s stack.Stack) {
		for way, goAway := range ways {
			for _, step := range []node.Kind{wire.Propose, wire.Cut, wire.Install} {
				for _, untold := range [][]node.ID{{4}, {2}, {2, 3, 4}} {
					t.Run(fmt.Sprint(way, " before ", wire.Messages()[step].Name, untold), func(t *testing.T) {
						c := newCluster(t, s, 5)
						old := c.nodes[1].view()
						c.hold(wire.Data, 1, 2, 4, 5)
						c.nodes[1].say("half")
						c.Run(testnet.Hop)
						reached := c.hold(step, 5, untold...)
						c.Kill(1)
						reached()
						goAway(c)
						next := c.awaitView(2, 3, 4)
						c.expect(old, "half", 2, 3, 4)
						c.nodes[2].say("after")
						c.Run(3 * testnet.Hop)
						c.expect(next, "after", 2, 3, 4)
					})
				}
			}
		}
	})
}

func TestAViewReachesOnlySome(t *testing.T) {
	eachStack(t, func(t *testing.T, s stack.Stack) {
		c := newCluster(t, s, 5)
		installing := c.hold(wire.Install, 5, 2, 3)
		c.Kill(1)
		installing()
		partial := c.nodes[4].view()
		if len(partial.Members) != 4 || c.nodes[2].view().ID == partial.ID {
			t.Fatalf("the view should have reached node 4 and not node 2\n%s", c)
		}
		c.nodes[4].say("early")
		c.Kill(5)
		c.awaitView(2, 3, 4)
		c.expect(partial, "early", 2, 3, 4)
	})
}

func TestAViewChangeReleasesABlockedSender(t *testing.T) {
	narrow := sv
	narrow.Window = 1 << 10
	for name, block := range map[string]func(*cluster){
		"by the flush": func(c *cluster) {
			c.Kill(1)
			c.await("the flush", func() bool { return c.nodes[2].saw(wire.Blocked) })
		},
		"by a dead member's missing acks": func(c *cluster) {
			c.Pause(1, true)
			c.nodes[2].say(strings.Repeat("x", narrow.Window))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, narrow, 3)
			block(c)
			if c.nodes[2].say("waiting"); len(c.nodes[2].backlog) != 1 {
				t.Fatal("the sender was not blocked")
			}
			next := c.awaitView(2, 3)
			c.Run(testnet.Hop)
			c.expect(next, "waiting", 2, 3)
		})
	}
}

// A member ignores those whom it suspects, so it cannot flush with them.
func TestTheCoordinatorLearnsOfASuspicionWhoseAuthorDied(t *testing.T) {
	c := newCluster(t, sv, 4)
	old := c.nodes[1].view()
	telling := c.hold(wire.Suspect, 1, 3, 4)
	c.nodes[1].hub.PeerDown(3)
	telling()
	c.nodes[3].say("unheard")
	c.Pause(1, true)
	c.nodes[4].hub.PeerDown(1)
	// Traffic in another group keeps nodes 2 and 3 from finding each other silent.
	c.Delivered = func(nodetest.Packet) { c.nodes[3].hub.heard[2] = true }
	c.await("the end of the flush", func() bool { return c.nodes[4].view().ID != old.ID })
	c.Delivered = nil
	c.awaitView(2, 3, 4)
}

func TestTranscripts(t *testing.T) {
	for name, play := range map[string]func(*cluster){
		"join": func(c *cluster) {
			c.add(4)
			c.awaitView(1, 2, 3, 4)
		},
		"sequencer-dies": func(c *cluster) {
			ordering := c.hold(wire.Order, 3, 2)
			c.nodes[1].say("a")
			ordering()
			c.Kill(3)
			c.awaitView(1, 2)
		},
	} {
		c := newCluster(t, svOT, 3)
		var got strings.Builder
		start := c.Now()
		c.Delivered = func(p nodetest.Packet) {
			joining := p.From == 4 || p.To == 4
			if !slices.Contains([]node.Kind{wire.Heartbeat, wire.Advert, wire.Hints}, p.Kind) || joining {
				fmt.Fprintf(&got, "%4s  %d -> %d %s\n", c.Now()-start, p.From, p.To, wire.Messages()[p.Kind].Name)
			}
		}
		play(c)
		trialtest.ExpectTranscript(t, name, got.String())
	}
}

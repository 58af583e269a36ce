package group

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/nodetest"
)

// awaitJoin fails unless a node's join ends in a view that holds some others.
func (c *cluster) awaitJoin(id node.ID, with ...node.ID) {
	c.t.Helper()
	p := c.nodes[id]
	c.await(fmt.Sprint("the join of ", id), func() bool { return p.saw(wire.Joined) })
	if slices.ContainsFunc(with, func(other node.ID) bool { return p.view().Rank(other) < 0 }) {
		c.t.Fatalf("node %d joined without all of %v\n%s", id, with, c)
	}
}

func TestAFirstPublicationReachesThoseWhoWereThere(t *testing.T) {
	eachStack(t, func(t *testing.T, s stack.Stack) {
		c := newCluster(t, s, 2)
		joiner := c.add(3)
		c.awaitJoin(3, 1, 2)
		joiner.say("first")
		c.Run(3 * testnet.Hop)
		c.expect(joiner.view(), "first", 1, 2, 3)
	})
}

func TestFirstJoinersAtOnce(t *testing.T) {
	for _, ids := range [][]node.ID{{1, 2}, {2, 1}, {3, 1, 4, 2}} {
		c := newCluster(t, sv, 0)
		for _, id := range ids {
			c.add(id)
		}
		// Only the first may find the group empty.
		for _, id := range ids[1:] {
			c.awaitJoin(id, ids[0])
		}
		c.awaitView(ids...)
	}
}

func TestAJoinDuringAFailure(t *testing.T) {
	for _, dying := range []node.ID{1, 3} {
		for _, silently := range []bool{false, true} {
			for hops := range 10 {
				t.Run(fmt.Sprintf("of %d, silent %t, after %d hops", dying, silently, hops), func(t *testing.T) {
					c := newCluster(t, svOT, 3)
					survivors := []node.ID{2, 4 - dying}
					c.add(4)
					for range hops {
						c.Run(testnet.Hop)
					}
					if silently {
						c.Pause(dying, true)
					} else {
						c.Kill(dying)
					}
					c.awaitJoin(4, survivors...)
					c.awaitView(append(survivors, 4)...)
				})
			}
		}
	}
}

func TestAJoinerWhoseMergeFailsDoesNotSettleForAnotherJoiner(t *testing.T) {
	c := newCluster(t, sv, 2)
	cutting := c.hold(wire.Cut, 2, 3)
	c.add(3)
	cutting()
	c.hold(wire.Offer, 4, 1, 2)
	c.add(4)
	c.await("node 4 to try node 3", func() bool { return len(c.nodes[3].group.heal.offers) > 0 })
	c.Kill(2)
	c.Run(testnet.Timing.Heartbeat)
	c.Hold = nil
	c.awaitJoin(3, 1)
	c.awaitJoin(4, 1)
}

func TestAJoinerDiesInEachStep(t *testing.T) {
	for _, step := range []node.Kind{wire.Report, wire.Ready} {
		c := newCluster(t, sv, 2)
		reached := c.hold(step, 3, 2)
		c.add(3)
		reached()
		c.Pause(3, true)
		c.nodes[1].say("meanwhile")
		next := c.awaitView(1, 2)
		c.Run(testnet.Hop)
		c.expect(next, "meanwhile", 1, 2)
	}
}

func TestALeaverIsNotMergedBackIn(t *testing.T) {
	c := newCluster(t, sv, 2)
	// Its offer comes by way of a slow member, long after it has gone.
	c.hold(wire.Offer, 3, 2)
	forwarding := c.hold(wire.Offer, 1, 2)
	leaver := c.add(3)
	forwarding()
	leaver.group.Leave()
	c.await("the leave", func() bool { return leaver.saw(wire.Left) })
	views := len(leaver.views)
	c.Hold = nil
	c.Run(soon)
	c.awaitView(1, 2)
	for _, id := range []node.ID{1, 2} {
		if slices.ContainsFunc(c.nodes[id].views, func(v wire.View) bool { return v.Rank(3) >= 0 }) || len(leaver.views) != views {
			t.Fatalf("node 3 came back\n%s", c)
		}
	}
}

func TestALeaverStaysUntilItsMessagesAreSafeAndMayReturn(t *testing.T) {
	eachStack(t, func(t *testing.T, s stack.Stack) {
		c := newCluster(t, s, 3)
		leaver, old := c.nodes[2], c.nodes[2].view()
		c.hold(wire.Data, 2, 1)
		leaver.say("last")
		leaver.group.Leave()
		if c.Run(2 * testnet.Timing.Heartbeat); leaver.saw(wire.Left) {
			t.Fatal("it left before node 1 had its message")
		}
		c.Hold = nil
		without := c.awaitView(1, 3)
		c.expect(old, "last", 1, 3)
		if c.Run(soon); c.nodes[1].view().ID != without.ID || leaver.saw(wire.Evicted) || c.nodes[1].saw(wire.Suspected) {
			t.Fatalf("a leave should be one change of view, with no suspicion\n%s", c)
		}
		leaver.join()
		c.awaitView(1, 2, 3)
	})
}

func TestBothSidesOfAPartitionGoOnAndMergeWithNoReplay(t *testing.T) {
	for _, gossipRuns := range []bool{true, false} {
		c := newCluster(t, svOT, 4)
		if !gossipRuns {
			c.Kill(gossipID)
		}
		c.partition(1, 2)
		low, high := c.awaitView(1, 2), c.awaitView(3, 4)
		c.nodes[1].say("low")
		c.nodes[3].say("high")
		c.Run(3 * testnet.Hop)
		c.Hold = nil
		merged := c.awaitView(1, 2, 3, 4)
		c.nodes[2].say("all")
		c.Run(3 * testnet.Hop)
		c.expect(low, "low", 1, 2)
		c.expect(high, "high", 3, 4)
		c.expect(merged, "all", 1, 2, 3, 4)
	}
}

func TestARestartedGossipServiceIsRefilledBeforeAJoinerTrustsIt(t *testing.T) {
	c := newCluster(t, sv, 2)
	c.Kill(gossipID)
	c.Run(soon)
	c.Start(gossipID, gossip.New(testnet.Timing))
	c.add(3)
	c.awaitJoin(3, 1, 2)
}

func TestAMemberThatRestartsAtOnceJoinsAsANewOne(t *testing.T) {
	c := newCluster(t, sv, 3)
	before := c.nodes[1].hub.Self()
	c.Kill(1)
	c.add(1)
	if v := c.awaitView(1, 2, 3); slices.Contains(v.Members, before) {
		t.Fatalf("the view still holds the dead incarnation: %v", v)
	}
}

func TestAJoinerThatTheCoordinatorCannotTalkToStopsTheGroupOnce(t *testing.T) {
	for _, cut := range [][2]node.ID{{2, 3}, {3, 2}} {
		c := newCluster(t, sv, 2)
		before := len(c.nodes[1].views)
		c.Hold = func(p nodetest.Packet) bool { return [2]node.ID{p.From, p.To} == cut }
		c.add(3)
		c.Run(soon)
		if c.awaitView(1, 2); len(c.nodes[1].views) > before+1 || !c.nodes[3].saw(wire.Joined) {
			t.Errorf("with the link %v cut, node 3 should try once and then stay alone\n%s", cut, c)
		}
		c.Hold = nil
		c.awaitView(1, 2, 3)
	}
}

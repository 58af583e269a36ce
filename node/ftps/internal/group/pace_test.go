package group

import (
	"testing"
	"time"

	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/nodetest"
)

func newPacedCluster(t *testing.T) *cluster {
	c := newCluster(t, sv, 3)
	for _, p := range c.nodes {
		p.hub.Timing.MinRate = 1
	}
	return c
}

// floodFor returns how many of node 1's messages were taken, and how many of them node 2 delivered.
func (c *cluster) floodFor(length time.Duration) (taken, delivered int) {
	c.flood(length, func() bool { return false })
	return c.nodes[1].group.Sent(), len(c.nodes[2].in(c.nodes[1].view()))
}

func TestASlowLinkSlowsTheSenderAndStaysBusy(t *testing.T) {
	const bytesPerHop = 500
	c, length := newPacedCluster(t), 4*testnet.Timing.Timeout
	c.Hold = c.throttle(2, bytesPerHop)
	taken, delivered := c.floodFor(length)
	// A message is as large as what the link carries in a hop.
	capacity, perTimeout := int(length/testnet.Hop), int(testnet.Timing.Timeout/testnet.Hop)
	if delivered < capacity*8/10 || taken-delivered > perTimeout {
		t.Errorf("%d messages were taken and %d delivered, on a link that carries %d", taken, delivered, capacity)
	}
	c.expectCalm(1, 2, 3)
}

func TestAFastLinkIsSoonUsedInFull(t *testing.T) {
	c := newPacedCluster(t)
	if !c.flood(testnet.Timing.Timeout, func() bool { return c.nodes[1].group.Sent() > 2000 }) {
		t.Errorf("only %d messages were taken", c.nodes[1].group.Sent())
	}
}

func TestADeadMemberOfAPacedGroupHoldsUpNobody(t *testing.T) {
	c := newPacedCluster(t)
	view, sent := c.nodes[1].view(), 0
	say := func(length time.Duration) {
		for range length / testnet.Hop {
			c.nodes[1].say(kilobyte[:200])
			sent++
			c.Run(testnet.Hop)
		}
	}
	say(testnet.Timing.Timeout)
	c.Hold = func(p nodetest.Packet) bool { return p.From == 3 || p.To == 3 }
	say(testnet.Timing.Timeout / 2)
	c.Run(2 * testnet.Hop)
	if got := len(c.nodes[2].in(view)); got != sent || c.nodes[1].saw(wire.Blocked) {
		t.Errorf("node 2 has %d of %d messages\n%s", got, sent, c)
	}
}

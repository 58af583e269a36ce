package orchestrator

import (
	"context"
	"time"

	"github.com/lossybench/lossybench/internal/clock"
	"github.com/lossybench/lossybench/internal/control"
	"github.com/lossybench/lossybench/node"
)

const (
	// longestAckDelay is a little over Linux's 40 ms and quic-go's 25.
	longestAckDelay = 45 * time.Millisecond
	// quietPatience ends the wait for a quiet that keep-alives never allow.
	quietPatience = 2 * time.Second
)

// connect brings up those of a plan's links that the cluster lacks.
func (c *Cluster) connect(ctx context.Context, plan node.Plan) error {
	dials := make([][]node.ID, len(c.nodes))
	var diallers []node.ID
	for _, l := range plan.Links {
		from, to := min(l.A, l.B), max(l.A, l.B)
		if c.linked[node.Link{A: from, B: to}] {
			continue
		}
		c.linked[node.Link{A: from, B: to}] = true
		// So each node of a mesh dials half its peers.
		if (to-from)%2 == 0 {
			from, to = to, from
		}
		if dials[from] = append(dials[from], to); len(dials[from]) == 1 {
			diallers = append(diallers, from)
		}
	}
	for _, id := range diallers {
		c.nodes[id].ask(control.Encode(control.TypeConnect, control.Connect{Peers: dials[id]}))
	}
	return c.await(ctx, diallers, "connect")
}

// awaitQuiet waits for the last acknowledgements of set-up, or of the previous
// trial, so that this trial neither counts nor loses them.
func (c *Cluster) awaitQuiet(ctx context.Context) error {
	window := c.roundTrip()/2 + longestAckDelay
	sent, since := c.fabric.Stats().Packets.Sent, clock.Now()
	for limit := since + window + quietPatience; ; {
		now := clock.Now()
		if latest := c.fabric.Stats().Packets.Sent; latest != sent {
			sent, since = latest, now
		}
		if now >= min(since+window, limit) {
			return nil
		}
		if err := c.hear(ctx, min(since+window, now+window/8), func() bool { return false }); err != nil {
			return err
		}
	}
}

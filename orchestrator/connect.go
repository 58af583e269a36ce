package orchestrator

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
)

const (
	// longestAckDelay is a little over Linux's 40 ms and quic-go's 25.
	longestAckDelay = 45 * time.Millisecond
	// quietMargin is how long the network must be empty before a trial.
	quietMargin = 5 * time.Millisecond
	// quietTimeout ends the wait for a quiet that keep-alives never allow.
	quietTimeout = 2 * time.Second
)

// connect brings up those of a plan's links that the cluster lacks.
//
// Handshakes that queue for a core teach the stacks a round trip many times the
// link's, and every loss in the trial then takes that much longer to repair. So
// only a few orders to dial are out at once. A node answers one as soon as it
// gets a core, which holds the pace to what the host can do, whatever the delay.
func (c *Cluster) connect(ctx context.Context, plan node.Plan) error {
	order := func(id node.ID, peers ...node.ID) {
		c.nodes[id].ask(control.Encode(control.TypeConnect, control.Connect{Peers: peers}))
	}
	var diallers, unanswered []node.ID
	missing := c.missingLinks(plan)
	for i, l := range missing {
		c.progress("connecting links", i, len(missing))
		if err := c.paceVirtual(ctx, i); err != nil {
			return err
		}
		for len(unanswered) >= c.ordersAtOnce() || slices.Contains(unanswered, l.A) {
			if err := c.await(ctx, unanswered[:1], "dial"); err != nil {
				return err
			}
			unanswered = unanswered[1:]
		}
		order(l.A, l.B)
		diallers, unanswered = append(diallers, l.A), append(unanswered, l.A)
	}
	if err := c.await(ctx, unanswered, "dial"); err != nil {
		return err
	}
	slices.Sort(diallers)
	diallers = slices.Compact(diallers)
	for _, id := range diallers {
		order(id)
	}
	return c.await(ctx, diallers, "connect")
}

func (c *Cluster) ordersAtOnce() int {
	if c.virtual() {
		return 1 // The number of cores must not reach a result.
	}
	return max(runtime.NumCPU()/2, 1)
}

// paceVirtual bounds the handshakes that are under way, which hold far more
// memory than connections do. Waiting costs nothing in virtual time.
func (c *Cluster) paceVirtual(ctx context.Context, started int) error {
	const batch = 32
	if !c.virtual() || started%batch != batch-1 {
		return nil
	}
	return c.processEvents(ctx, c.clock.Now()+c.roundTrip+time.Millisecond, func() bool { return false })
}

// missingLinks marks links as made, and lists those that were not.
func (c *Cluster) missingLinks(plan node.Plan) []node.Link {
	return slices.DeleteFunc(spread(plan.Links), func(l node.Link) bool {
		made := c.linked[l]
		c.linked[l] = true
		return made
	})
}

// spread lists each link once, with its dialler first, in an order that spreads
// the work over all nodes.
func spread(links []node.Link) []node.Link {
	links = slices.Clone(links)
	for i, l := range links {
		links[i] = node.Link{A: min(l.A, l.B), B: max(l.A, l.B)}
	}
	slices.SortFunc(links, func(x, y node.Link) int { return cmp.Or(cmp.Compare(x.B-x.A, y.B-y.A), cmp.Compare(x.A, y.A)) })
	links = slices.Compact(links)
	for i, l := range links {
		// So each node of a mesh dials half its peers.
		if (l.B-l.A)%2 == 0 {
			links[i] = node.Link{A: l.B, B: l.A}
		}
	}
	return links
}

// awaitQuiet waits for the last acknowledgements of set-up, or of the previous
// trial, so that this trial neither counts nor loses them. All that they
// acknowledge had arrived by the time primed.
func (c *Cluster) awaitQuiet(ctx context.Context, primed time.Duration) error {
	window := c.roundTrip/2 + quietMargin
	sent, since := c.fabric.Stats().Packets.Sent, c.clock.Now()
	earliest := primed + longestAckDelay
	for limit := max(earliest, since) + window + quietTimeout; ; {
		now := c.clock.Now()
		if latest := c.fabric.Stats().Packets.Sent; latest != sent {
			sent, since = latest, now
		}
		quiet := min(max(since+window, earliest), limit)
		if now >= quiet {
			return nil
		}
		if err := c.processEvents(ctx, min(quiet, now+window/4), func() bool { return false }); err != nil {
			return err
		}
	}
}

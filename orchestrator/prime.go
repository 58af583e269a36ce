package orchestrator

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
)

// exchangeCost is about twice the CPU time of one message and its answer, so
// that priming leaves the cores half idle.
const exchangeCost = 600 * time.Microsecond

// needsPriming says that a retransmission timer may decide the trial.
func (d *driver) needsPriming() bool {
	if d.config.Transport.Connectionless() {
		return false
	}
	return len(d.spec.Faults) > 0 || d.spec.Network.Worst(d.spec.Plan.Processes).Loss > 0
}

func (d *driver) truthOf(a, b node.ID) control.Truth {
	there, back := d.spec.Network.Between(int(a), int(b)), d.spec.Network.Between(int(b), int(a))
	return control.Truth{RoundTrip: there.Delay + back.Delay, Jitter: max(there.Jitter, back.Jitter)}
}

// prime has both ends of each link learn its round trip. A first sample includes
// a cold handshake, and a transport that believes it waits too long after a loss.
//
// Messages that queued for a core would teach the same mistake. So links start one
// after another, and only as many run at once as the cores can serve without a queue.
func (d *driver) prime(ctx context.Context) error {
	type priming struct {
		node.ID
		share float64
	}
	var (
		running []priming
		gap     = exchangeCost / time.Duration(runtime.GOMAXPROCS(0))
	)
	if d.virtual() {
		gap = 0
	}
	links := spread(d.spec.Plan.Links)
	for i, l := range links {
		d.progress("priming links", i, len(links))
		if err := d.paceVirtual(ctx, i); err != nil {
			return err
		}
		truth := d.truthOf(l.A, l.B)
		share := float64(gap) / float64(truth.RoundTrip+exchangeCost)
		hasRoom := func() bool {
			// A node answers in any order, so any of its links may stand for one that is done.
			counted, load := map[node.ID]int{}, share
			running = slices.DeleteFunc(running, func(p priming) bool {
				if counted[p.ID]++; counted[p.ID] > d.nodes[p.ID].pendingReplies {
					return true
				}
				load += p.share
				return false
			})
			return load <= 1 || len(running) == 0
		}
		if err := d.processEvents(ctx, d.clock.Now()+d.stepTimeout(), hasRoom); err != nil {
			return err
		}
		if !hasRoom() {
			return d.hung(d.unanswered(d.everyone()), "prime their links")
		}
		d.nodes[l.A].ask(control.Encode(control.TypePrime, control.Prime{Peer: l.B, Truth: truth}))
		running = append(running, priming{l.A, share})
		if err := d.processEvents(ctx, d.clock.Now()+gap, func() bool { return false }); err != nil {
			return err
		}
	}
	return d.await(ctx, d.everyone(), "prime their links")
}

// worstEstimate is the one furthest beyond its tolerance, or nil if there is no link.
func (d *driver) worstEstimate() (worst *reports.RoundTripEstimate) {
	if d.config.Transport.Connectionless() {
		return nil
	}
	var worstExcess time.Duration
	for _, id := range d.everyone() {
		for _, e := range d.nodes[id].estimates {
			truth := d.truthOf(id, e.Peer)
			if excess := truth.Excess(e) - truth.Tolerance(); worst == nil || excess > worstExcess {
				worstExcess = excess
				worst = &reports.RoundTripEstimate{Link: truth.RoundTrip, Smoothed: e.Smoothed, Variation: e.Variation, Settled: excess <= 0}
			}
		}
	}
	return worst
}

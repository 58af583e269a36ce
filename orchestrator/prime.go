package orchestrator

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/clock"
	"github.com/lossybench/lossybench/internal/control"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/reports"
)

// exchangeCost is about twice the CPU time of one message and its answer, so
// that priming leaves the cores half idle.
const exchangeCost = 600 * time.Microsecond

// needsPriming says that a retransmission timer may decide the trial.
func (s *session) needsPriming() bool {
	return len(s.spec.Faults) > 0 || s.spec.Network.Worst(s.spec.Plan.Processes).Loss > 0
}

func (s *session) truthOf(a, b node.ID) control.Truth {
	there, back := s.spec.Network.Between(int(a), int(b)), s.spec.Network.Between(int(b), int(a))
	return control.Truth{RoundTrip: there.Delay + back.Delay, Jitter: max(there.Jitter, back.Jitter)}
}

// prime has both ends of each link learn its round trip. A first sample includes
// a cold handshake, and a transport that believes it waits too long after a loss.
//
// Messages that queued for a core would teach the same mistake. So links start one
// after another, and only as many run at once as the cores can serve without a queue.
func (s *session) prime(ctx context.Context) error {
	type priming struct {
		node.ID
		share float64
	}
	var (
		running []priming
		load    float64
		gap     = exchangeCost / time.Duration(runtime.GOMAXPROCS(0))
	)
	for _, l := range spread(s.spec.Plan.Links) {
		truth := s.truthOf(l.A, l.B)
		share := float64(gap) / float64(truth.RoundTrip+exchangeCost)
		for load+share > 1 && len(running) > 0 {
			asked := s.answers
			if err := s.hear(ctx, clock.Now()+s.patience(), func() bool { return s.answers > asked }); err != nil {
				return err
			}
			if s.answers == asked {
				return s.hung(s.owing(s.everyone()), "prime their links")
			}
			// A node answers in any order, so any of its links may stand for the one that is done.
			left := map[node.ID]int{}
			running = slices.DeleteFunc(running, func(p priming) bool {
				left[p.ID]++
				done := left[p.ID] > s.nodes[p.ID].owes
				if done {
					load -= p.share
				}
				return done
			})
		}
		s.nodes[l.A].ask(control.Encode(control.TypePrime, control.Prime{Peer: l.B, Truth: truth}))
		running, load = append(running, priming{l.A, share}), load+share
		if err := s.hear(ctx, clock.Now()+gap, func() bool { return false }); err != nil {
			return err
		}
	}
	return s.await(ctx, s.everyone(), "prime their links")
}

// worstEstimate is the one furthest beyond its tolerance, or nil if there is no link.
func (s *session) worstEstimate() (worst *reports.RoundTripEstimate) {
	var worstExcess time.Duration
	for _, id := range s.everyone() {
		for _, e := range s.nodes[id].estimates {
			truth := s.truthOf(id, e.Peer)
			if excess := truth.Excess(e) - truth.Tolerance(); worst == nil || excess > worstExcess {
				worstExcess = excess
				worst = &reports.RoundTripEstimate{Link: truth.RoundTrip, Smoothed: e.Smoothed, Variation: e.Variation, Settled: excess <= 0}
			}
		}
	}
	return worst
}

package orchestrator

import (
	"context"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
)

// arrivalPause is the time between two looks at the datagrams that are still arriving.
const arrivalPause = 10 * time.Millisecond

// A standstill finds how long a count that only grows has stayed the same.
type standstill struct {
	count int64
	since time.Duration
}

func (s *standstill) note(count int64, now time.Duration) (changed bool) {
	changed = count != s.count
	if changed {
		s.count, s.since = count, now
	}
	return changed
}

// Undrained compares both ends' counts on each link. Where links keep their order, one round
// is enough, though nodes answer at different times: a message still on its way, or the first
// cause of one, leaves some link uneven. Otherwise it takes two rounds that agree. A link that
// loses messages may stay uneven, so there a long silence also ends the wait.
func (d *driver) Undrained(ctx context.Context, deadline time.Duration, open func(from, to node.ID) bool) ([]node.ID, error) {
	running := d.running(d.everyone())
	d.askEach(running, control.TypeTally)
	if late, err := d.awaitUntil(ctx, running, deadline); err != nil || len(late) > 0 {
		return late, err
	}
	uneven, total := d.unevenLinks(running, open)
	changed, delivery := d.draining.note(total, d.clock.Now()), d.spec.Setup.Delivery
	switch {
	case delivery.Lossy && !changed && d.clock.Now() >= d.draining.since+delivery.Patience:
		return nil, nil
	case len(uneven) > 0:
		return uneven, nil
	// A repeat may have been counted in the place of a message that is still on its way.
	case delivery.Unordered && changed, delivery.Lossy && d.fabric.Stats().Packets.Duplicated > 0:
		return running, nil
	}
	return nil, nil
}

// unevenLinks lists their receivers, and adds up the counts of all links.
func (d *driver) unevenLinks(running []node.ID, open func(from, to node.ID) bool) (receivers []node.ID, total int64) {
	inFlight, broken := map[node.Link]int64{}, map[node.Link]bool{}
	for _, id := range running {
		for _, l := range d.nodes[id].counts.Links {
			out, in := node.Link{A: id, B: l.Peer}, node.Link{A: l.Peer, B: id}
			inFlight[out] += l.Sent
			inFlight[in] -= l.Received
			total += l.Sent + l.Received
			if l.Broken {
				broken[out], broken[in] = true, true
			}
		}
	}
	for l, messages := range inFlight {
		if messages != 0 && !broken[l] && open(l.A, l.B) && d.nodes[l.A].incarnation+d.nodes[l.B].incarnation == 0 {
			receivers = append(receivers, l.B)
		}
	}
	return receivers, total
}

// lostMessages follows the end of the protocols. It waits for the datagrams that
// are still on their way, such as the last heartbeats, since those are not lost.
func (d *driver) lostMessages(ctx context.Context) (*int64, error) {
	arrivals := standstill{since: d.clock.Now()}
	for {
		var sent, arrived int64
		for _, m := range d.incarnations {
			sent, arrived = sent+m.counts.Datagrams.Sent, arrived+m.counts.Datagrams.Arrived
		}
		now := d.clock.Now()
		arrivals.note(arrived, now)
		// A node may have sent a few between its last count and its death.
		if arrived >= sent || now >= arrivals.since+d.spec.Setup.Delivery.Patience {
			return new(max(sent-arrived, 0)), nil
		}
		if err := d.processEvents(ctx, now+arrivalPause, func() bool { return false }); err != nil {
			return nil, err
		}
		running := d.running(d.everyone())
		d.askEach(running, control.TypeTally)
		if err := d.await(ctx, running, "count their datagrams"); err != nil {
			return nil, err
		}
	}
}

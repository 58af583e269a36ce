package pubsub

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A lease is a feed's entry at the gossip service. It has new publishers wait for the
// feed, and tells the feed of those that could not.
type lease struct {
	token int
	// granted says that the service has answered, and stalled that this process has
	// been stopped since the last answer.
	granted, stalled bool
	// passed is [gossip.Lease.Passed] of the last answer.
	passed int
	// passer began without this feed. If it turns up in the group by the tick
	// passerDue, its numbers tell exactly what is missing, which may be nothing.
	passer    *gossip.Announcement
	passerDue int
}

func (f *feed) sendInterest(ended bool) {
	c := f.subscription.client
	c.port.Repeat(c.gossip, wire.Interest, wire.Servers, &gossip.Interest{Topic: f.name, Token: f.lease.token, Ended: ended})
}

// watchLeases runs in each tick. It renews them twice in the time that a restarted
// gossip service waits for them.
func (c *Client) watchLeases(now time.Duration) {
	stalled := now-c.tickedAt > deployed.Timing.Timeout
	c.tickedAt = now
	due := stalled || c.port.Ticks%(c.port.TimeoutTicks/4) == 0
	for _, s := range slices.Clone(c.subscriptions) {
		for _, f := range s.feeds {
			if f.topic.Durable() || s.failure != nil {
				continue
			}
			f.lease.stalled = f.lease.stalled || stalled
			if due {
				f.sendInterest(false)
			}
			if c.port.Ticks > f.lease.passerDue {
				f.reportPasser()
			}
		}
	}
}

func (f *feed) onLease(answer gossip.Lease) {
	before := f.lease
	f.lease.granted, f.lease.stalled, f.lease.passed = true, false, answer.Passed
	switch news := answer.Passed - before.passed; {
	case f.topic.Durable():
	case !answer.Renewed && before.granted && before.stalled:
		f.evict() // the service has restarted, so nobody knows who published meanwhile
	case news == 1:
		f.reportPasser()
		f.expectPasser(answer.Last)
	case news > 1:
		f.lease.passer = &answer.Last
		f.reportPasser()
	}
}

func (f *feed) expectPasser(passer gossip.Announcement) {
	for _, at := range f.next {
		if at.announcement() == passer {
			f.reportGap(at, 0, at.first)
			at.first = 0
			return
		}
	}
	port := f.subscription.client.port
	f.lease.passer, f.lease.passerDue, f.recent = &passer, port.Ticks+port.TimeoutTicks, nil
}

// reportPasser stops waiting for one.
func (f *feed) reportPasser() {
	if passer := f.lease.passer; passer != nil {
		f.lease.passer = nil
		f.subscription.tell(Event{Kind: Missed, Topic: f.name, From: eventloop.AddressOf(passer.Publisher)})
	}
}

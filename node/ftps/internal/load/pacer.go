package load

import (
	"errors"
	"math"
	"sort"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
)

// turnBytes is how much a publisher sends before it attends to other things.
const turnBytes = 240 << 10

// A pacer is a publisher's schedule. It is open-loop: a publication keeps the
// time at which it fell due, however late it is made.
type pacer struct {
	// Publication number i is due phase+i periods after the start.
	phase       float64
	sent, total int64
	// popularity is cumulative by topic, up to 1.
	popularity []float64
	topic      int
	// blockedAt is 0 unless the last attempt was refused.
	blockedAt time.Duration
	// giveUp is 0 until the publisher finds itself past the load's end.
	giveUp time.Duration
	label  [labelBytes]byte
}

func (u *user) startPacing() {
	c, sum := u.config, 0.0
	for topic := range c.Topics {
		sum += c.Weight(topic)
		u.popularity = append(u.popularity, sum)
	}
	for topic := range u.popularity {
		u.popularity[topic] /= sum
	}
	u.drawTopic()
	u.phase, u.total = c.phase(u.self.Node), c.Due(u.self.Node, c.Duration)
	if u.self.Incarnation > 0 {
		u.sent = min(c.Due(u.self.Node, u.env.Now()-u.origin), u.total)
	}
	u.env.SetTimer(publishTimer, u.origin-u.env.Now())
}

// phase has publishers take turns, so that the load has no bursts of its own making.
func (c Config) phase(publisher node.ID) float64 { return float64(publisher-1) / float64(c.Publishers) }

// Due counts a publisher's publications that fall due in the first part of the load.
func (c Config) Due(publisher node.ID, elapsed time.Duration) int64 {
	const slack = 1e-6 // 0.3 s at 1,000 a second is 300 in binary too
	return max(0, int64(math.Ceil(elapsed.Seconds()*c.Rate-c.phase(publisher)-slack)))
}

// Weight is a topic's share of the publications, before the shares are scaled to sum to 1.
func (c Config) Weight(topic int) float64 {
	if c.Zipf {
		return 1 / float64(topic+1)
	}
	return 1
}

func (u *user) drawTopic() {
	if len(u.popularity) > 1 {
		u.topic = sort.SearchFloat64s(u.popularity, u.env.Rand().Float64())
	}
}

// nextDue returns false when the load is over.
func (u *user) nextDue(now time.Duration) (time.Duration, bool) {
	if u.config.Rate == 0 {
		return now, now < u.end()
	}
	return u.origin + time.Duration((float64(u.sent)+u.phase)*float64(time.Second)/u.config.Rate), u.sent < u.total
}

func (u *user) publishDue() {
	if !u.running {
		return
	}
	now := u.env.Now()
	u.open(now)
	if u.blockedAt != 0 {
		u.next.Blocked += now - u.blockedAt
		u.blockedAt = 0
	}
	// The grace counts from here, so that a publisher which was stopped still gets it.
	if u.giveUp == 0 && now >= u.end() {
		u.giveUp = now + u.config.Grace()
	} else if u.giveUp != 0 && now >= u.giveUp {
		u.abandonBacklog()
	}
	for budget := turnBytes; budget > 0; budget -= u.config.Size + labelBytes {
		due, more := u.nextDue(now)
		switch {
		case !more:
			u.finish()
			return
		case due > now:
			u.env.SetTimer(publishTimer, due-now)
			return
		case !u.publish(due):
			u.blockedAt = now
			u.env.SetTimer(publishTimer, max(u.end(), u.giveUp)-now)
			return
		}
		u.next.Published = now
		u.sent++
		u.drawTopic()
	}
	u.env.SetTimer(publishTimer, 0)
}

// publish returns false if it must be tried again. It passes over a topic that
// this client has left, or has not joined again after a restart.
func (u *user) publish(due time.Duration) bool {
	t := u.topics[u.topic].announcement
	if t == nil || !t.Ready() {
		if u.config.Visits(u.self.Node) {
			u.count(u.topic).Waived++
		}
		return true
	}
	if u.durable != nil {
		return u.durable.publish(t, due)
	}
	l := u.ledger(t.Group())
	mark := label{serial: l.Sent, view: l.view, due: due}
	mark.seal = mark.sealFor(u.self, u.topic)
	mark.put(&u.label)
	if err := u.client.Publish(t, u.label[:], u.pad.payload(mark)); err != nil {
		return !errors.Is(err, client.ErrBlocked)
	}
	l.Sent++
	u.touch(l)
	u.count(u.topic).Published++
	return true
}

// abandonBacklog shares what is left among the topics, by their popularity.
func (u *user) abandonBacklog() {
	backlog, shared := float64(u.total-u.sent), int64(0)
	for topic, upTo := range u.popularity {
		share := int64(math.Round(backlog*upTo)) - shared
		u.count(topic).Abandoned += share
		shared += share
	}
	u.sent = u.total
}

// Writable implements [client.Application].
func (u *user) Writable() {
	if u.blockedAt != 0 {
		u.env.SetTimer(publishTimer, 0)
	}
}

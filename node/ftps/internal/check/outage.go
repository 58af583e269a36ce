package check

import (
	"math"
	"slices"
	"time"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/reports"
)

// unlikely is the chance below which a silence is not put down to the draw of topics.
const unlikely = 1e-6

// A silence is the time between two deliveries to a subscriber.
type silence struct{ from, to time.Duration }

// noteDeliveries takes a checkpoint's deliveries, before they are in the tally.
func (t *tally) noteDeliveries(r *history.Checkpoint, leastLatency time.Duration) {
	from := t.last
	if t.delivered == 0 { // No message can arrive at the very start of the load.
		from += leastLatency
	}
	t.silences = append(t.silences, silence{from, r.First}, silence{r.GapEnd - r.Gap, r.GapEnd})
	for i := len(t.resumptions) - 1; i >= 0 && t.resumptions[i].delivered == 0; i-- {
		t.resumptions[i].delivered = r.First
	}
}

// period is the time between one publisher's messages.
func (c *Checker) period() time.Duration {
	if c.config.Rate == 0 {
		return 0
	}
	return time.Duration(float64(time.Second) / c.config.Rate)
}

// usualSilence is the longest that a subscriber waits for one healthy publisher.
func (c *Checker) usualSilence(id node.ID) time.Duration {
	var all, others float64
	for topic := range c.config.Topics {
		if all += c.config.Weight(topic); !c.config.Subscribes(id, topic) {
			others += c.config.Weight(topic)
		}
	}
	return c.period() * time.Duration(1+math.Ceil(math.Log(unlikely)/math.Log(others/all)))
}

func (c *Checker) loadEnd() time.Duration { return c.load.Start + c.config.Duration }

// A stall is a part of a silence in which the subscriber ran and a message was due.
type stall struct {
	silence
	// endless says that the load ended before the silence did.
	endless bool
}

func (c *Checker) stalls(id node.ID) (stalls []stall) {
	t, usual := &c.meter.nodes[id], c.usualSilence(id)
	for i, s := range append(t.silences, silence{max(t.last, c.load.Start), c.loadEnd()}) {
		if s.to-s.from <= usual {
			continue
		}
		from := s.from + c.period()/time.Duration(c.config.Publishers)
		for e := c.eras.Index(from); e <= c.eras.Index(s.to); e++ {
			if !c.eras[e].Running[id] {
				// Its last deliveries before it stopped may have gone untold.
				stalls = append(stalls, stall{silence: silence{from, c.eras[e].From - history.Step}})
				from = min(c.eras.End(e), s.to)
			}
		}
		stalls = append(stalls, stall{silence{from, s.to}, i == len(t.silences)})
	}
	return stalls
}

// outages charges each fault with the longest stall between it and the next.
func (c *Checker) outages() []reports.Outage {
	if !c.eras.Faulted() {
		return nil
	}
	var stalls []stall
	for _, id := range c.meter.subscribers() {
		stalls = append(stalls, c.stalls(id)...)
	}
	stalls = append(stalls, c.timesWithoutSubscribers()...)
	return c.eras.Outages(c.trial.Started(), func(from, to time.Duration) (length time.Duration, unrecovered bool) {
		for _, s := range stalls {
			if start := max(s.from, from); start < s.to && start <= to {
				length = max(length, min(s.to, to)-start)
				unrecovered = unrecovered || s.endless || s.to > to
			}
		}
		return length, unrecovered
	})
}

// timesWithoutSubscribers have no deliveries, although no running subscriber waits.
func (c *Checker) timesWithoutSubscribers() (stalls []stall) {
	subscribers := c.meter.subscribers()
	for i, e := range c.eras {
		if slices.ContainsFunc(subscribers, func(id node.ID) bool { return e.Running[id] }) {
			continue
		}
		s := stall{silence{max(e.From, c.load.Start), min(c.eras.End(i), c.loadEnd())}, c.eras.End(i) >= c.loadEnd()}
		if n := len(stalls); n > 0 && stalls[n-1].to == s.from {
			s.from = stalls[n-1].from
		}
		stalls = append(stalls, s)
	}
	return stalls
}

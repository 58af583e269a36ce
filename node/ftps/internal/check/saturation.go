package check

import (
	"slices"
	"time"
)

// leastBacklog is how many messages a backlog must grow by. A slow load has so few
// messages that their latencies can rise by chance.
const leastBacklog = 4

// A sample is the range of the latencies in one checkpoint.
type sample struct{ at, least, most time.Duration }

// saturated says that the offered rate was too high. A fault or a suspicion also
// delays and loses messages, so only the calm spans between them are evidence.
func (c *Checker) saturated() bool {
	if c.config.Rate == 0 {
		return false
	}
	bounds := []time.Duration{c.load.Start, never}
	for _, e := range c.eras[1:] {
		bounds = append(bounds, max(e.From, c.load.Start))
	}
	for _, s := range c.suspicions {
		bounds = append(bounds, max(s.at, c.load.Start))
	}
	if len(bounds) == 2 && c.meter.abandoned > 0 {
		return true
	}
	slices.Sort(bounds)
	for _, id := range c.meter.subscribers() {
		t := &c.meter.nodes[id]
		for i, from := range bounds[:len(bounds)-1] {
			if to := min(bounds[i+1], t.last); to-from >= c.config.Duration/4 && c.backlogGrew(t.samples, from, to) {
				return true
			}
		}
	}
	return false
}

// backlogGrew compares the quarters of a span. A stall raises the least latency
// once, and a growing backlog raises it in every quarter. Jitter can do that by
// chance, but does not make all of the last quarter slower than all of the first.
func (c *Checker) backlogGrew(samples []sample, from, to time.Duration) bool {
	least, mostOfFirst := [4]time.Duration{never, never, never, never}, time.Duration(0)
	for _, s := range samples {
		if s.at <= from || s.at > to {
			continue
		}
		quarter := (s.at - from - 1) * 4 / (to - from)
		if least[quarter] = min(least[quarter], s.least); quarter == 0 {
			mostOfFirst = max(mostOfFirst, s.most)
		}
	}
	for quarter := 1; quarter < len(least); quarter++ {
		if least[quarter] == never || least[quarter]-least[quarter-1] <= (to-from)/200 {
			return false
		}
	}
	return least[3] > mostOfFirst && least[3]-least[0] > leastBacklog*c.period()
}

package check

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/load"
	"github.com/lossybench/lossybench/node/internal/era"
	"github.com/lossybench/lossybench/reports"
)

// maxSteps keeps the timeline of a long load short.
const maxSteps = 200

func (m *meter) outcome(trial node.Trial) node.Outcome {
	c := m.config
	outcome := node.Outcome{
		DeliveryGap: new(time.Duration),
		Hops:        medianHops(c),
		Load:        &reports.Load{Delivered: m.delivered, OfferedRate: c.Rate * float64(c.Publishers)},
		Groups: &reports.Groups{
			Announce: median(m.announces), Join: median(m.joins), Filtered: m.filtered,
			ViewChanges: m.viewChanges, ViewChange: m.viewChange,
		},
	}
	owed := m.measurePublishers(&outcome)

	// The dead are owed nothing, and are in no average.
	subscribers := slices.DeleteFunc(m.subscribers(), func(id node.ID) bool { return !trial.Alive(id) })
	for _, id := range subscribers {
		m.measureSubscriber(&outcome, id, owed, trial.Incarnation(id) == 0)
	}
	outcome.Throughput = m.throughput(subscribers)
	outcome.ByteThroughput = outcome.Throughput * float64(c.Size)
	outcome.Timeline = m.timeline(subscribers, trial.Started())
	outcome.Latency = m.latencies.Store(outcome.Load)
	return outcome
}

// throughput times all subscribers over one span. An average of their own rates would
// exceed a capacity that they share, if some are served before the others.
func (m *meter) throughput(subscribers []node.ID) float64 {
	var delivered, served int64
	first, last := era.Forever, time.Duration(0)
	for _, id := range subscribers {
		t := &m.nodes[id]
		if t.delivered > 0 {
			delivered, served = delivered+t.delivered, served+1
			first, last = min(first, t.first), max(last, t.last)
		}
	}
	if served == 0 {
		return 0
	}
	rate := float64(delivered) / max(m.config.Duration, last-m.start).Seconds()
	// The span from the first delivery leaves out the link's delay, and so each subscriber's first message too.
	if last > first {
		rate = max(rate, float64(delivered-served)/(last-first).Seconds())
	}
	return min(rate, float64(delivered)/m.config.Duration.Seconds()) / float64(len(subscribers))
}

// medianHops is the length of the median delivery's path, or 0 if that is unknown.
// Under a sequencer, what it receives or publishes takes one hop, and all else two.
func medianHops(c load.Config) int {
	// One in so many deliveries is to or from the sequencer.
	oneIn := float64(c.Clients - c.Publishers)
	if c.Publishers == c.Clients {
		oneIn = float64(c.Clients) / 2
	}
	switch {
	case c.QoS.HasRegisteredOrder():
		return 0
	case c.QoS.Total && oneIn > 2:
		return 2
	}
	return 1
}

// subscribers lists those that are measured. Visitors are owed nothing.
func (m *meter) subscribers() (ids []node.ID) {
	for id := node.ID(1); m.config.IsClient(id); id++ {
		if m.config.IsSubscriber(id) && !m.config.Visits(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// measurePublishers returns how many publications fell due on each topic.
func (m *meter) measurePublishers(outcome *node.Outcome) (owed []int64) {
	c := m.config
	for topic := range c.Topics {
		// A publisher's death erases its last count, but not its messages.
		var published, seen, abandoned int64
		for _, t := range m.nodes[1 : c.Clients+1] {
			n := t.topics[topic]
			published, abandoned, seen = published+n.Published, abandoned+n.Abandoned, max(seen, n.Published+n.Others.Arrived)
		}
		outcome.Published += max(published, seen)
		owed = append(owed, max(published, seen)+abandoned)
	}
	var due int64
	for id := node.ID(1); c.Publishes(id); id++ {
		due += c.Due(id, c.Duration)
	}
	outcome.Unpublished = max(0, due-outcome.Published-m.abandoned-m.waived)
	took := c.Duration
	for _, t := range m.nodes[1 : c.Publishers+1] {
		took = max(took, t.lastPublished-m.start)
		outcome.Blocked += t.blocked / time.Duration(c.Publishers)
	}
	outcome.AchievedRate = float64(outcome.Published) / took.Seconds()
	return owed
}

func (m *meter) measureSubscriber(outcome *node.Outcome, id node.ID, owed []int64, survived bool) {
	c, t := m.config, &m.nodes[id]
	missing := -t.delivered
	for topic, own := range t.topics {
		if c.Subscribes(id, topic) {
			missing += owed[topic] - own.Published - own.Abandoned
		}
	}
	outcome.Undelivered += max(missing, 0)
	if survived {
		*outcome.DeliveryGap = max(*outcome.DeliveryGap, t.gap, m.start+c.Duration-max(t.last, m.start))
	}
}

func (m *meter) timeline(subscribers []node.ID, started time.Duration) reports.Timeline {
	steps := int(m.config.Duration / history.Step)
	for _, id := range subscribers {
		steps = max(steps, len(m.nodes[id].steps))
	}
	merged := max(1, (steps+maxSteps-1)/maxSteps)
	line := reports.Timeline{
		Start: m.start - started, Step: time.Duration(merged) * history.Step,
		Throughput: make([]float64, (steps+merged-1)/merged),
	}
	for _, id := range subscribers {
		for step, count := range m.nodes[id].steps {
			line.Throughput[step/merged] += float64(count) / line.Step.Seconds() / float64(len(subscribers))
		}
	}
	return line
}

package check

import (
	"math"
	"time"

	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/load"
)

// unlikely is the chance below which a silence is not put down to the draw of topics.
const unlikely = 1e-6

func (c *Checker) measure() node.Outcome {
	m, config := &c.ledger, c.config
	published, owed := m.publications()
	outcome := m.deliveries.Outcome(c.describeLoad(owed))
	outcome.Hops, outcome.Published = medianHops(config), published
	outcome.Groups = &reports.Groups{
		Announce: meter.Median(m.announces), Join: meter.Median(m.joins), Filtered: m.filtered,
		ViewChanges: m.viewChanges, ViewChange: m.viewChange,
	}
	m.measurePublishers(&outcome)
	return outcome
}

func (c *Checker) describeLoad(owed []int64) meter.Load[node.ID] {
	config := c.config
	described := meter.Load[node.ID]{
		Origin: c.trial.Started(), Start: c.load.Start, End: c.loadEnd(),
		Rate: config.Rate * float64(config.Publishers), ClosedLoop: config.Rate == 0, Size: float64(config.Size),
		Broadcast: true, Abandoned: c.ledger.abandoned > 0, BatchStep: history.Step, Eras: c.eras,
	}
	for _, s := range c.suspicions {
		described.Upsets = append(described.Upsets, s.at)
	}
	for _, id := range c.ledger.subscribers() {
		described.Clients = append(described.Clients, meter.Client[node.ID]{
			Node: id, Period: c.period() / time.Duration(config.Publishers), Patience: c.usualSilence(id), Until: c.loadEnd(),
			Dead: !c.trial.Alive(id), Restarted: c.trial.Incarnation(id) > 0,
		})
		// The dead are owed nothing.
		if c.trial.Alive(id) {
			described.Missing += c.ledger.missing(id, owed)
		}
	}
	return described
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
func (m *ledger) subscribers() (ids []node.ID) {
	for id := node.ID(1); m.config.IsClient(id); id++ {
		if m.config.IsSubscriber(id) && !m.config.Visits(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// publications counts all that was published, and what fell due on each topic.
func (m *ledger) publications() (total int64, owed []int64) {
	c := m.config
	for topic := range c.Topics {
		// A publisher's death erases its last count, but not its messages.
		var published, seen, abandoned int64
		for _, t := range m.nodes[1 : c.Clients+1] {
			n := t.topics[topic]
			published, abandoned, seen = published+n.Published, abandoned+n.Abandoned, max(seen, n.Published+n.Others.Arrived)
		}
		total += max(published, seen)
		owed = append(owed, max(published, seen)+abandoned)
	}
	return total, owed
}

func (m *ledger) measurePublishers(outcome *node.Outcome) {
	c := m.config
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
}

func (m *ledger) missing(id node.ID, owed []int64) int64 {
	c, t := m.config, &m.nodes[id]
	missing := -t.delivered
	for topic, own := range t.topics {
		if c.Subscribes(id, topic) {
			missing += owed[topic] - own.Published - own.Abandoned
		}
	}
	return max(missing, 0)
}

package check

import (
	"time"

	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

type claimKey struct {
	topic    int
	announce bool
}

// A claim is a client's announcement or subscription.
type claim struct {
	stage history.Stage
	asked time.Duration
	group wire.Group
	// failed says that an earlier attempt got no answer.
	failed bool
}

func (c *Checker) topic(p *process, at time.Duration, r *history.Topic) error {
	key := claimKey{r.Topic, r.Announce}
	if p.claims[key] == nil {
		p.claims[key] = &claim{}
	}
	open, d := p.claims[key], &c.directory
	open.stage, p.pending[key] = r.Stage, open
	switch r.Stage {
	case history.Asked:
		open.asked = at
		if first, known := d.announced[r.Topic]; r.Announce && (!known || at < first) {
			d.announced[r.Topic] = at
		}
	case history.Placed:
		open.group = r.Group
		d.answers = append(d.answers, fact{by: p, at: at, Entry: history.Entry{Topic: r.Topic, Group: r.Group}})
		if r.Announce {
			c.ledger.announces = append(c.ledger.announces, at-open.asked)
		}
	case history.Ready:
		delete(p.pending, key)
		if s := p.stays[open.group]; s == nil || s.left || s.joining != 0 {
			return violated(8, "%s took topic %d for ready, without having joined its group", p, r.Topic)
		}
	case history.Denied:
		d.denials = append(d.denials, denial{fact: fact{by: p, at: at, Entry: history.Entry{Topic: r.Topic}}, asked: open.asked})
	case history.Failed:
		open.failed = true
	case history.Closed:
		delete(p.claims, key)
		delete(p.pending, key)
	}
	return nil
}

// leave rejects a client that deserts an open topic. Nothing would reach its
// filter, so the counts on both sides would still agree.
func (p *process) leave(s *stay, at time.Duration) error {
	for key, open := range p.claims {
		if open.stage == history.Ready && open.group == s.view.group {
			return violated(8, "%s left group %d with topic %d still open", p, open.group.Number(), key.topic)
		}
	}
	s.left, s.ended, p.departures = true, at, append(p.departures, s)
	return nil
}

// filtered compares the two sides of the filter. A checkpoint comes before
// each change of subscription, so one count never spans both.
func (c *Checker) filtered(p *process, n history.Count) error {
	if n.Topic >= c.config.Topics {
		return violated(8, "%s got a topic that nobody publishes", p)
	}
	var due int64
	if open := p.claims[claimKey{topic: n.Topic}]; open != nil && open.stage == history.Ready {
		if due = n.Others.Arrived; c.config.QoS.LoopBack {
			due += n.Own.Arrived
		}
	}
	if passed := n.Others.Passed + n.Own.Passed; passed != due {
		return violated(8, "the application of %s saw %d messages on topic %d, where its subscriptions call for %d", p, passed, n.Topic, due)
	}
	return nil
}

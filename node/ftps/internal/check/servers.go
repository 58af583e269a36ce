package check

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// directory is the history of T and G.
type directory struct {
	adoptions []adoption
	// holds are new entries, commits those that servers delivered, and answers
	// those that clients were told.
	holds, commits, answers []fact
	denials                 []denial
	// announced is when each topic first was.
	announced map[int]time.Duration
	deaths    []death
}

type fact struct {
	history.Entry
	by *process
	at time.Duration
	in *view
}

type adoption struct {
	fact
	state map[int]wire.Group
}

type denial struct {
	fact
	asked time.Duration
}

type death struct {
	server node.ID
	at     time.Duration
}

func (c *Checker) change(p *process, at time.Duration, r *history.State) error {
	d, s := &c.directory, p.stays[wire.Servers]
	if s == nil || p.state == nil && r.Change != history.Adopt {
		return violated(6, "%s changed its replica outside a majority view", p)
	}
	if r.Change == history.Adopt {
		if len(s.view.members) < c.majority() {
			return violated(6, "%s took %s for a majority of the %d servers", p, s.view, c.config.Servers)
		}
		p.state, s.adopted = map[int]wire.Group{}, true
	}
	for _, e := range r.Entries {
		f := fact{Entry: e, by: p, at: at, in: s.view}
		if r.Change == history.Commit {
			d.commits = append(d.commits, f)
			continue
		}
		if _, held := p.state[e.Topic]; held {
			return violated(7, "%s replicated topic %d, which it had already", p, e.Topic)
		}
		p.state[e.Topic] = e.Group
		if r.Change == history.Hold {
			d.holds = append(d.holds, f)
		}
	}
	if r.Change == history.Adopt {
		d.adoptions = append(d.adoptions, adoption{fact{by: p, at: at, in: s.view}, maps.Clone(p.state)})
	}
	if r.Change != history.Commit {
		if groups := len(slices.Compact(slices.Sorted(maps.Values(p.state)))); groups > c.config.Groups {
			return violated(7, "%s has %d groups, above the limit of %d", p, groups, c.config.Groups)
		}
	}
	return nil
}

func (c *Checker) majority() int { return c.config.Servers/2 + 1 }

const never = time.Duration(math.MaxInt64)

// forgotten is when a death first left the state with less than a majority of
// the servers. Nothing is promised of topics from then on.
func (c *Checker) forgotten() time.Duration {
	d := &c.directory
	for i, last := range d.deaths {
		founded, keepers := false, map[node.ID]bool{}
		for _, a := range d.adoptions {
			died := func(x death) bool { return x.server == a.by.Node && x.at >= a.at }
			if a.at <= last.at {
				founded = true
				if !slices.ContainsFunc(d.deaths[:i+1], died) {
					keepers[a.by.Node] = true
				}
			}
		}
		if founded && len(keepers) < c.majority() {
			return last.at
		}
	}
	return never
}

func (c *Checker) judgeDirectory() (unchecked []string, err error) {
	d, until := &c.directory, c.forgotten()
	if until != never {
		unchecked = append(unchecked, fmt.Sprintf("that topics last, from %s on, when under a majority of the servers kept their state",
			(until-c.trial.Started()).Round(time.Millisecond)))
	}
	for _, h := range d.holds {
		if first, known := d.announced[h.Topic]; !known || first > h.at {
			return nil, violated(7, "%s replicated topic %d, which nobody had announced", h.by, h.Topic)
		}
	}
	committed, err := c.judgeCommits(until)
	if err != nil {
		return nil, err
	}
	for _, a := range d.answers {
		first, known := committed[a.Topic]
		switch {
		case a.at >= until:
		case !known || first.at > a.at:
			return nil, violated(7, "%s was told of topic %d before any server had delivered it", a.by, a.Topic)
		case first.Group != a.Group:
			return nil, violated(7, "%s was told that topic %d is in group %d, but it is in group %d", a.by, a.Topic, a.Group.Number(), first.Group.Number())
		}
	}
	for _, no := range d.denials {
		if first, known := committed[no.Topic]; known && first.at < no.asked && no.at < until {
			return nil, violated(7, "%s was denied topic %d, which exists", no.by, no.Topic)
		}
	}
	return unchecked, nil
}

// judgeCommits returns each topic's first delivery by a server.
func (c *Checker) judgeCommits(until time.Duration) (map[int]fact, error) {
	d, committed := &c.directory, map[int]fact{}
	holds := map[history.Entry][]fact{}
	for _, h := range d.holds {
		holds[h.Entry] = append(holds[h.Entry], h)
	}
	for _, f := range d.commits {
		if f.at >= until {
			continue
		}
		first, known := committed[f.Topic]
		if known && first.Group != f.Group {
			return nil, violated(7, "topic %d is in group %d at %s, and in group %d at %s", f.Topic, first.Group.Number(), first.by, f.Group.Number(), f.by)
		}
		if !known || f.at < first.at {
			committed[f.Topic] = f
		}
		holders := map[node.ID]bool{}
		for _, h := range holds[f.Entry] {
			if h.in == f.in && h.at <= f.at {
				holders[h.by.Node] = true
			}
		}
		for _, a := range d.adoptions {
			has := a.state[f.Topic] == f.Group
			if has && a.in == f.in && a.at <= f.at {
				holders[a.by.Node] = true
			}
			if !has && a.at < until && a.in.id.Counter > f.in.id.Counter {
				return nil, violated(6, "%s delivered topic %d in %s, but %s began %s without it", f.by, f.Topic, f.in, a.by, a.in)
			}
		}
		if len(holders) < c.majority() {
			return nil, violated(6, "%s delivered topic %d when only %d of the %d servers held it", f.by, f.Topic, len(holders), c.config.Servers)
		}
	}
	return committed, nil
}

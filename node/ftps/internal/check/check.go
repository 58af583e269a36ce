// Package check judges an FTPS trial from its history, and measures it. It
// shares no logic with the layers. The properties are numbered as in docs/ftps.md:
// views.go has 1 to 5 and 10, servers.go 6 and 7, topics.go 8, agreement.go 9,
// causal.go 11, and durable_log.go 12.
package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/load"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// lead is the time that the word to start gets to reach the clients.
const lead = 20 * time.Millisecond

// maxEarlySubscriptions may be asked for before their topics exist. Each waits at a
// server, which has room for a few thousand. With more, the publishers go first.
const maxEarlySubscriptions = 1000

// A Checker is the [node.Checker] of one trial.
type Checker struct {
	trial  node.Trial
	config load.Config

	eras era.Log[node.ID]
	// processes holds every incarnation, in the order first heard from.
	processes []*process
	byMember  map[wire.Member]*process
	byID      []*process // the latest that was looked up
	views     map[viewKey]*view
	viewList  []*view
	directory directory

	// opened says that the clients were told to open their topics, and staged
	// that the subscribers have yet to be.
	opened, staged bool
	load           history.Command
	ledger         ledger

	suspicions []suspicion
	recovery   recovery
}

// A process is one incarnation of a client or a server.
type process struct {
	wire.Member
	// stays holds its latest stay in each group.
	stays map[wire.Group]*stay
	// claims holds its announcements and subscriptions that are open or have failed.
	claims map[claimKey]*claim
	// pending holds the claims that are not ready.
	pending  map[claimKey]*claim
	finished bool
	// departures are its leaves, and installedAt is when it last installed a view.
	departures  []*stay
	installedAt time.Duration
	// state is a server's replica, by topic. It is nil until one is adopted.
	state map[int]wire.Group
}

func (p *process) String() string { return name(p.Member) }

func name(m wire.Member) string {
	if m.Incarnation == 0 {
		return fmt.Sprintf("node %d", m.Node)
	}
	return fmt.Sprintf("node %d (incarnation %d)", m.Node, m.Incarnation)
}

// violated names the property that a history breaks.
func violated(property int, format string, args ...any) error {
	return fmt.Errorf("property %d: %s", property, fmt.Sprintf(format, args...))
}

// New returns the checker of a trial.
func New(trial node.Trial, config load.Config) *Checker {
	c := &Checker{
		trial: trial, config: config, views: map[viewKey]*view{},
		byMember: map[wire.Member]*process{}, byID: make([]*process, config.Gossip()+1),
		directory: directory{announced: map[int]time.Duration{}}, ledger: newLedger(config), eras: era.NewLog[node.ID](int(config.Gossip())),
	}
	c.ledger.deliveries.CountOnly = trial.Setup().Endless
	return c
}

func (c *Checker) process(m wire.Member) *process {
	if c.byMember[m] == nil {
		c.byMember[m] = &process{Member: m, stays: map[wire.Group]*stay{}, claims: map[claimKey]*claim{}, pending: map[claimKey]*claim{}}
		c.processes = append(c.processes, c.byMember[m])
	}
	return c.byMember[m]
}

func (c *Checker) latest(id node.ID) *process {
	if incarnation := c.trial.Incarnation(id); c.byID[id] == nil || c.byID[id].Incarnation != incarnation {
		c.byID[id] = c.process(wire.Member{Node: id, Incarnation: incarnation})
	}
	return c.byID[id]
}

// Observe implements [node.Checker].
func (c *Checker) Observe(o node.Observation) error {
	record, err := history.Read(o.Topic, o.Data)
	if err != nil {
		return err
	}
	p := c.process(wire.Member{Node: o.Node, Incarnation: o.Incarnation})
	switch r := record.(type) {
	case *history.Checkpoint:
		if err = c.checkpoint(p, r); !r.Finished {
			return err
		}
	case *history.Install:
		err = c.install(p, o.At, r)
	case *history.Event:
		err = c.event(p, o.At, r)
	case *history.Topic:
		err = c.topic(p, o.At, r)
	case *history.State:
		err = c.change(p, o.At, r)
	}
	c.advance()
	return err
}

func (c *Checker) checkpoint(p *process, r *history.Checkpoint) error {
	for _, traffic := range r.Groups {
		if err := c.traffic(p, traffic); err != nil {
			return err
		}
	}
	for _, count := range r.Topics {
		if err := c.filtered(p, count); err != nil {
			return err
		}
	}
	p.finished = p.finished || r.Finished
	return c.ledger.add(p.Node, r)
}

// advance moves the set-up on. Clients wait for the servers, so that the time
// to announce is not the time that those take to find each other.
func (c *Checker) advance() {
	switch {
	case !c.opened:
		if c.opened = c.coordinator() != 0; c.opened {
			c.staged = (c.config.Clients-c.config.Publishers)*c.config.Subscriptions > maxEarlySubscriptions
			c.command(func(id node.ID) bool { return !c.staged || c.config.Publishes(id) })
		}
	case c.staged:
		if c.staged = c.someone(func(p *process) bool { return c.config.Publishes(p.Node) && c.unready(p) }); !c.staged {
			c.command(c.config.IsSubscriber)
		}
	case !c.load.Load:
		if !c.someone(c.unready) && !c.someone(c.apart) {
			c.load = history.Command{Load: true, Start: c.trial.Now() + lead}
			c.ledger.start = c.load.Start
			c.command(c.config.IsClient)
		}
	default:
		c.prompt()
	}
	if c.recovery.underWay && !c.someone(c.apart) {
		c.recovery.agree()
	}
}

// prompt has the clients that are past the load ask again for what they were
// refused and can now have.
func (c *Checker) prompt() {
	for _, id := range c.those(func(p *process) bool { return p.finished }) {
		again := false
		for key, open := range c.latest(id).pending {
			if open.stage >= history.Denied && c.servable(id, key, open) {
				open.stage, again = history.Asked, true
			}
		}
		if again {
			c.trial.Input(id, new(wire.Coder).Encode(nil, &history.Command{}))
		}
	}
}

func (c *Checker) command(to func(node.ID) bool) {
	for id := node.ID(1); c.config.IsClient(id); id++ {
		if to(id) {
			c.tell(id)
		}
	}
}

func (c *Checker) tell(id node.ID) { c.trial.Input(id, new(wire.Coder).Encode(nil, &c.load)) }

// Fault implements [node.FaultChecker].
func (c *Checker) Fault(f node.Fault) {
	for _, id := range f.Nodes {
		switch {
		case f.Action == node.FaultRestart && c.opened && c.config.IsClient(id):
			c.tell(id)
		case f.Action.Kills() && c.config.IsServer(id):
			c.directory.deaths = append(c.directory.deaths, death{id, f.At})
		case f.Action == node.FaultResume:
			c.ledger.nodes[id].resumed = f.At
		}
	}
	c.eras = c.eras.After(string(f.Action), f.Ends, f.At, c.trial)
	c.recovery = recovery{faultAt: f.At, underWay: c.someone(c.apart)}
	// The views only seem to agree while a new process is in none, or a suspicion is being weighed.
	recent := func(s suspicion) bool { return s.at > f.At-c.config.Timing.Timeout }
	if f.Action == node.FaultRestart || slices.ContainsFunc(c.suspicions, recent) {
		c.recovery.brokenAt = f.At
	}
	c.advance()
}

// Progress implements [node.LoadChecker].
func (c *Checker) Progress() node.Progress {
	return node.Progress{Began: c.load.Load, Published: c.ledger.published, Delivered: c.ledger.deliveries.Succeeded()}
}

// Outcome implements [node.Checker]. It judges what takes several processes'
// histories, which reach the checker in no common order.
func (c *Checker) Outcome() (node.Outcome, error) {
	for _, v := range c.viewList {
		if err := c.judgeView(v); err != nil {
			return node.Outcome{}, err
		}
	}
	unchecked, err := c.judgeDirectory()
	if err != nil {
		return node.Outcome{}, err
	}
	for _, p := range c.processes {
		if c.config.IsClient(p.Node) && !c.running(p.Member) && len(p.stays) > 0 {
			unchecked = append(unchecked, fmt.Sprintf("what %s sent and delivered in its last %s", p, history.Step))
		}
	}
	outcome := c.measure()
	outcome.Unchecked = unchecked
	outcome.FalseSuspicions, outcome.FalseEvictions = new(c.falseSuspicions()), new(c.falseEvictions())
	outcome.Detection, outcome.Failover = c.recovery.detection(), c.failover()
	return outcome, nil
}

package check

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/load"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Store is the role of the store that leads.
const Store = "store"

// Durable is the [node.Checker] of a trial whose topics are durable. It leaves the
// servers and the load to a [Checker], and adds the property of durable_log.go.
type Durable struct {
	*Checker
	stores map[node.ID]*storeState
	logs   []topicLog
	// sources and readers are in the order in which they were first heard of.
	sources   []*source
	sourceFor map[sourceKey]*source
	readers   map[readerKey]*reader
	// held is the last entry that any store has committed, and written the size of
	// all writes to all disks.
	held, written int
	durableMeter
}

// A storeState is what is known of one store, over all its incarnations.
type storeState struct {
	incarnation int
	history.Standing
	disk
}

// NewDurable returns the checker of a trial.
func NewDurable(trial node.Trial, config load.Config) *Durable {
	d := &Durable{
		Checker: New(trial, config), stores: map[node.ID]*storeState{}, logs: make([]topicLog, config.Topics),
		sourceFor: map[sourceKey]*source{}, readers: map[readerKey]*reader{}, durableMeter: newDurableMeter(),
	}
	for _, id := range config.StoreIDs() {
		d.stores[id] = new(storeState)
	}
	return d
}

// Observe implements [node.Checker].
func (d *Durable) Observe(o node.Observation) error {
	record, err := history.Read(o.Topic, o.Data)
	if err != nil {
		return err
	}
	from := wire.Member{Node: o.Node, Incarnation: o.Incarnation}
	switch r := record.(type) {
	case *history.Acknowledged:
		return d.acknowledged(from, o.At, r)
	case *history.Reading:
		return d.read(from, o.At, r)
	case *history.Standing:
		return d.stand(from, o.At, r)
	case *history.Synced:
		d.synced(from.Node, o.At, r)
		return nil
	case *history.Sector:
		return d.stores[o.Node].keep(r)
	case *history.Mount:
		d.mount(from)
		return nil
	case *history.Checkpoint:
		for _, n := range r.Topics {
			d.source(from, n.Topic).published += n.Published
		}
	case *history.Topic:
		if r.Stage == history.Asked && !r.Announce {
			d.asked(readerKey{o.Node, r.Topic}, o.At)
		}
		if r.Stage == history.Ready { // with no view to join
			p, key := d.process(from), claimKey{r.Topic, r.Announce}
			p.claims[key].stage = history.Ready
			delete(p.pending, key)
			d.advance()
			return nil
		}
	}
	return d.Checker.Observe(o)
}

func (d *Durable) stand(from wire.Member, at time.Duration, r *history.Standing) error {
	s := d.stores[from.Node]
	if r.Confirmed > s.last {
		return violated(durability, "%s told its leader that it had entry %d on disk, when it had synced only %d", name(from), r.Confirmed, s.last)
	}
	if r.Leads && (!s.Leads || s.Term != r.Term) {
		if other, known := d.leaders[r.Term]; known {
			return violated(durability, "%s and %s both led the stores in term %d", name(other.Member), name(from), r.Term)
		}
		d.leaders[r.Term] = election{from, at}
		d.trial.Mark(from.Node, at, "leads the stores")
	}
	s.incarnation, s.Standing, d.held = from.Incarnation, *r, max(d.held, r.Held)
	for _, e := range r.Ends {
		if e.Topic >= len(d.logs) {
			return violated(durability, "%s stored a topic that nobody publishes", name(from))
		}
		d.logs[e.Topic].end = max(d.logs[e.Topic].end, e.Next)
	}
	d.storeCatchUps.reach(from.Node, int64(r.Held), at)
	return nil
}

// Fault implements [node.FaultChecker].
func (d *Durable) Fault(f node.Fault) {
	for _, id := range d.config.StoreIDs() {
		back := f.Action == node.FaultHeal || (f.Action == node.FaultRestart || f.Action == node.FaultResume) && slices.Contains(f.Nodes, id)
		if s := d.stores[id]; back && d.runs(id) && d.load.Load && (s.Held < d.held || s.incarnation != d.trial.Incarnation(id)) {
			d.storeCatchUps.begin(id, int64(d.held), f.At)
		}
	}
	d.lastFault = f.At
	f.Nodes = slices.DeleteFunc(slices.Clone(f.Nodes), d.config.IsStore)
	d.Checker.Fault(f)
}

// Holder implements [node.RoleChecker]. The leading store is also the sequencer.
func (d *Durable) Holder(role string) node.ID {
	if role == Store || role == Sequencer {
		return d.leader(d.trial.Alive)
	}
	return d.Checker.Holder(role)
}

// leader is the store that leads in the highest term, among those that pass a test.
func (d *Durable) leader(test func(node.ID) bool) (best node.ID) {
	for id, s := range d.stores {
		if s.Leads && s.incarnation == d.trial.Incarnation(id) && test(id) && (best == 0 || s.Term > d.stores[best].Term) {
			best = id
		}
	}
	return best
}

func (d *Durable) storeMajority() int { return d.config.Stores/2 + 1 }

func (d *Durable) storesReachedBy(id node.ID, among []node.ID) []node.ID {
	return slices.DeleteFunc(slices.Clone(among), func(other node.ID) bool { return !d.connected(id, other) })
}

// quorum returns some stores, as many as wanted, that all reach each other, or nil.
func (d *Durable) quorum(among []node.ID, wanted int) []node.ID {
	for i, id := range among {
		if wanted == 1 && d.runs(id) {
			return []node.ID{id}
		}
		if rest := d.quorum(d.storesReachedBy(id, among[i+1:]), wanted-1); rest != nil {
			return append(rest, id)
		}
	}
	return nil
}

// Waiting implements [node.Checker]. If a majority of the stores reach each other,
// one must lead, and every process that reaches the leader must catch up with it.
func (d *Durable) Waiting() (waiting []node.ID) {
	for id := node.ID(1); d.load.Load && d.config.IsClient(id); id++ {
		// Once the load runs, whether a placed topic can be ready is decided below.
		for key, open := range d.latest(id).pending {
			if open.stage == history.Placed {
				delete(d.latest(id).pending, key)
			}
		}
	}
	if waiting = d.Checker.Waiting(); len(waiting) > 0 {
		return waiting
	}
	stores := d.config.StoreIDs()
	leader := d.leader(func(id node.ID) bool { return len(d.storesReachedBy(id, stores)) >= d.storeMajority() })
	if leader == 0 {
		return d.quorum(stores, d.storeMajority())
	}
	waiting = d.those(func(p *process) bool { return d.connected(p.Node, leader) && d.lags(p) })
	for _, id := range d.storesReachedBy(leader, stores) {
		if s := d.stores[id]; s.incarnation != d.trial.Incarnation(id) || s.Held < d.held || s.Term != d.stores[leader].Term {
			waiting = append(waiting, id)
		}
	}
	return waiting
}

// lags says that a client lacks an acknowledgement, or a publication that is committed.
func (d *Durable) lags(p *process) bool {
	for topic := range d.logs {
		if s := d.sourceFor[sourceKey{p.Member, topic}]; s != nil && s.total() < s.published {
			return true
		}
		open, r := p.claims[claimKey{topic: topic}], d.readers[readerKey{p.Node, topic}]
		if open != nil && (open.stage == history.Placed || open.stage == history.Ready && r.next < d.logs[topic].end) {
			return true
		}
	}
	return false
}

// Outcome implements [node.Checker].
func (d *Durable) Outcome() (node.Outcome, error) {
	if err := d.judgeLogs(); err != nil {
		return node.Outcome{}, err
	}
	outcome, err := d.Checker.Outcome()
	if err != nil {
		return outcome, err
	}
	outcome.Unchecked = append(outcome.Unchecked, d.unread()...)
	d.measure(&outcome)
	return outcome, nil
}

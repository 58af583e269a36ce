package load

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

// A Checker conducts a trial, records its history, and then has the model judge it.
type Checker struct {
	Config
	History *model.History
	trial   node.Trial
	// system gets all other observations, and knows who holds a role such as leader.
	system node.Checker
	conductor
	reading

	// unended holds the operations whose start is known, until they end.
	unended map[int]*model.Operation
	lastID  int
	served  int64
	eras    era.Log[node.ID]
}

// NewChecker returns the checker of one trial. system is nil unless the servers have a checker of their own.
func NewChecker(c Config, t node.Trial, system node.Checker) *Checker {
	if system == nil {
		system = noChecker{}
	}
	return &Checker{
		Config: c, History: model.NewHistory(c.Settings), trial: t, system: system,
		conductor: conductor{ready: map[node.ID]bool{}, statuses: map[node.ID]siteStatus{}},
		reading:   reading{c.NewGenerator(), map[node.ID][]model.FinalRead{}, map[node.ID]int{}},
		unended:   map[int]*model.Operation{}, eras: era.NewLog[node.ID](int(slices.Max(c.Servers))),
	}
}

// NodesWhere chooses among the servers.
func (c *Checker) NodesWhere(keep func(node.ID) bool) (ids []node.ID) {
	for _, id := range c.Servers {
		if keep(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Observe implements [node.Checker].
func (c *Checker) Observe(o node.Observation) error {
	current := c.trial.Alive(o.Node) && o.Incarnation == c.trial.Incarnation(o.Node)
	switch o.Topic {
	case TopicFailed:
		return node.NoVerdict{Err: errors.New(string(o.Data))}
	case TopicReady:
		if current {
			c.noteReady(o.Node)
		}
	case TopicDone:
		c.awaited = slices.DeleteFunc(c.awaited, func(id node.ID) bool { return id == o.Node })
		c.settled = o.At + c.Settle
	case topicTick:
		var status siteStatus
		err := json.Unmarshal(o.Data, &status)
		if current {
			c.statuses[o.Node] = status
		}
		return err
	case topicCalled, topicEnded:
		return c.record(o)
	default:
		return c.system.Observe(o)
	}
	return nil
}

func (c *Checker) record(o node.Observation) error {
	op := new(model.Operation)
	if err := json.Unmarshal(o.Data, op); err != nil {
		return err
	}
	for _, at := range []*time.Duration{&op.Due, &op.Delivered, &op.Answered, &op.Ended} {
		if *at != 0 {
			*at -= c.trial.Started()
		}
	}
	id := op.Request.MsgID
	c.lastID = max(c.lastID, id)
	if o.Topic == topicCalled {
		if !c.endless {
			c.unended[id] = op
		}
		return nil
	}
	delete(c.unended, id)
	if op.Served() && !op.Final {
		c.served++
	}
	if c.endless {
		return model.NewHistory(c.Settings).Add(op) // This checks the answer's form.
	}
	c.planReads(c.generator.Ended(op))
	return c.History.Add(op)
}

// closeHistory adds the operations whose site died. They may have taken effect.
func (c *Checker) closeHistory() {
	for _, id := range slices.Sorted(maps.Keys(c.unended)) {
		op := c.unended[id]
		op.Status, op.Ended = model.Unknown, op.Due+c.OpTimeout
		c.generator.Ended(op)
		_ = c.History.Add(op) // Only an answer can be wrong.
	}
	clear(c.unended)
}

// Fault implements [node.FaultChecker].
func (c *Checker) Fault(f node.Fault) {
	if system, ok := c.system.(node.FaultChecker); ok {
		system.Fault(f)
	}
	f.At -= c.trial.Started()
	c.History.FirstFault = cmp.Or(c.History.FirstFault, f.At)
	c.eras = c.eras.After(string(f.Action), f.Ends, f.At, c.trial)
	if f.Action.Kills() {
		for _, id := range f.Nodes {
			c.History.Died[id], c.ready[id] = f.At, false
			delete(c.statuses, id)
		}
	}
}

// Progress implements [node.LoadChecker].
func (c *Checker) Progress() node.Progress {
	progress := node.Progress{Began: c.phase > node.PhaseSetUp, Delivered: c.served}
	for _, status := range c.statuses {
		progress.Published += int64(status.Started)
	}
	return progress
}

// Waiting implements [node.Checker].
func (c *Checker) Waiting() []node.ID {
	switch {
	case len(c.awaited) > 0:
		return c.awaited
	case c.phase == node.PhaseStop, c.phase == node.PhaseSetUp && !c.systemIsReady() && len(c.system.Waiting()) > 0:
		return c.system.Waiting()
	case c.phase == node.PhaseSetUp && len(c.unready()) > 0:
		return c.unready()
	}
	return c.sites()
}

// Outcome implements [node.Checker].
func (c *Checker) Outcome() (node.Outcome, error) {
	if len(c.History.Alive) == 0 || len(c.History.Operations) == 0 {
		return node.Outcome{}, node.NoVerdict{Err: errors.New("the faults killed every node that has clients, so the trial cannot be checked")}
	}
	if err := c.History.Check(); err != nil {
		return node.Outcome{}, err
	}
	return c.withSystem(c.measure(c.began - c.trial.Started()))
}

// WriteHistory implements [node.HistoryChecker].
func (c *Checker) WriteHistory(w io.Writer) error {
	c.closeHistory()
	return c.History.WriteHistory(w)
}

package load

import (
	"encoding/json"
	"errors"
	"io"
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
	conductor

	served int64
	eras   era.Log[node.ID]
}

// NewChecker returns the checker of one trial.
func NewChecker(c Config, t node.Trial) *Checker {
	return &Checker{
		Config: c, History: model.NewHistory(c.Settings), trial: t,
		conductor: conductor{ready: map[node.ID]bool{}}, eras: era.NewLog[node.ID](c.Nodes),
	}
}

// NodesWhere chooses among the nodes that serve.
func (c *Checker) NodesWhere(keep func(node.ID) bool) (ids []node.ID) {
	for id := node.ID(1); int(id) <= c.Nodes; id++ {
		if keep(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Observe implements [node.Checker].
func (c *Checker) Observe(o node.Observation) (err error) {
	switch o.Topic {
	case TopicFailed:
		return node.NoVerdict{Err: errors.New(string(o.Data))}
	case TopicReady:
		c.ready[o.Node] = c.ready[o.Node] || o.Incarnation == c.trial.Incarnation(o.Node)
	case TopicDone:
		c.awaited = slices.DeleteFunc(c.awaited, func(id node.ID) bool { return id == o.Node })
		c.settled = o.At + c.Settle
	case topicTick:
		err = json.Unmarshal(o.Data, &c.clientStatus)
	case topicOperation:
		return c.record(o.Data)
	}
	return err
}

func (c *Checker) record(data []byte) error {
	op := new(model.Operation)
	if err := json.Unmarshal(data, op); err != nil {
		return err
	}
	for _, at := range []*time.Duration{&op.Due, &op.Delivered, &op.Answered, &op.Ended} {
		if *at != 0 {
			*at -= c.trial.Started()
		}
	}
	if op.Served() && !op.Final {
		c.served++
	}
	return c.History.Add(op)
}

// Fault implements [node.FaultChecker].
func (c *Checker) Fault(f node.Fault) {
	f.At -= c.trial.Started()
	c.eras = c.eras.After(string(f.Action), f.At, c.trial)
	if f.Action == node.FaultKill || f.Action == node.FaultCrash {
		for _, id := range f.Nodes {
			c.History.Died[id], c.ready[id] = f.At, false
		}
	}
}

// Progress implements [node.LoadChecker].
func (c *Checker) Progress() node.Progress {
	return node.Progress{Began: c.phase > node.PhaseSetUp, Published: int64(c.clientStatus.Started), Delivered: c.served}
}

// Waiting implements [node.Checker].
func (c *Checker) Waiting() []node.ID {
	switch {
	case c.phase == node.PhaseStop || len(c.awaited) > 0:
		return c.awaited
	case c.phase == node.PhaseSetUp && len(c.unready()) > 0:
		return c.unready()
	}
	return []node.ID{c.ClientProcess()}
}

// Outcome implements [node.Checker].
func (c *Checker) Outcome() (node.Outcome, error) {
	if err := c.History.Check(); err != nil {
		return node.Outcome{}, err
	}
	return c.measure(), nil
}

// WriteHistory implements [node.HistoryChecker].
func (c *Checker) WriteHistory(w io.Writer) error { return c.History.WriteHistory(w) }

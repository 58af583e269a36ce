package maelstrom

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
	"github.com/lossybench/lossybench/internal/base/phase"
	"github.com/lossybench/lossybench/internal/node"
)

// maxHistoryBytes bounds the answers that are kept. Each read of a set holds the whole set.
const maxHistoryBytes = 512 << 20

// A checker records a trial's history, and then judges it.
type checker struct {
	history
	trial node.Trial
	conductor

	answerBytes int
	served      int64
	traffic     traffic
	eras        era.Log[node.ID]
	// seen holds when each node was first found to have each value.
	seen map[node.ID]map[int]time.Duration
}

func newChecker(c config, t node.Trial) *checker {
	return &checker{
		history: history{config: c, died: map[node.ID]time.Duration{}}, trial: t,
		conductor: conductor{ready: map[node.ID]bool{}}, seen: map[node.ID]map[int]time.Duration{}, eras: era.NewLog[node.ID](c.nodes),
	}
}

func (c *checker) nodesWhere(keep func(node.ID) bool) (ids []node.ID) {
	for id := node.ID(1); int(id) <= c.nodes; id++ {
		if keep(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (c *checker) Observe(o node.Observation) (err error) {
	at := o.At - c.trial.Started()
	switch o.Topic {
	case topicFailed:
		return node.NoVerdict{Err: errors.New(string(o.Data))}
	case topicReady:
		c.ready[o.Node] = c.ready[o.Node] || o.Incarnation == c.trial.Incarnation(o.Node)
	case topicReached, topicStopped:
		c.awaited = slices.DeleteFunc(c.awaited, func(id node.ID) bool { return id == o.Node })
		c.settled = o.At + c.settle
	case topicTraffic:
		var more traffic
		err = json.Unmarshal(o.Data, &more)
		c.traffic = traffic{c.traffic.Sent + more.Sent, c.traffic.Cut + more.Cut, c.traffic.Dropped + more.Dropped}
	case topicSeen:
		var values []int
		err = json.Unmarshal(o.Data, &values)
		c.noteSeen(o.Node, values, at)
	case topicTick:
		err = json.Unmarshal(o.Data, &c.clientStatus)
	case topicOperation:
		return c.record(o.Data)
	}
	return err
}

func (c *checker) record(data []byte) error {
	op := new(operation)
	if err := json.Unmarshal(data, op); err != nil {
		return err
	}
	for _, at := range []*time.Duration{&op.Due, &op.Delivered, &op.Answered, &op.Ended} {
		if *at != 0 {
			*at -= c.trial.Started()
		}
	}
	if op.served() && !op.Final {
		c.served++
	}
	c.ended = append(c.ended, op)
	if c.answerBytes += len(op.Answer); c.answerBytes > maxHistoryBytes {
		return node.NoVerdict{Err: fmt.Errorf("the answers in the history exceed its limit of %d MiB: lower op-rate or duration", maxHistoryBytes>>20)}
	}
	return c.checkAnswer(op)
}

// Fault tells each bridge whom it cannot reach now.
func (c *checker) Fault(f node.Fault) {
	f.At -= c.trial.Started()
	c.eras = c.eras.After(string(f.Action), f.At, c.trial)
	if f.Action == node.FaultKill || f.Action == node.FaultCrash {
		for _, id := range f.Nodes {
			c.died[id], c.ready[id] = f.At, false
		}
	}
	for _, from := range c.nodesWhere(c.trial.Alive) {
		cut := c.nodesWhere(func(to node.ID) bool { return !c.trial.Alive(to) || !c.trial.Reaches(from, to) })
		c.trial.Input(from, encode(order{orderCut, cut}))
	}
}

func (c *checker) Progress() node.Progress {
	return node.Progress{Began: c.phase > phase.SetUp, Published: int64(c.clientStatus.Started), Delivered: c.served}
}

func (c *checker) Waiting() []node.ID {
	switch {
	case c.phase == phase.Stop || len(c.awaited) > 0:
		return c.awaited
	case c.phase == phase.SetUp && len(c.unready()) > 0:
		return c.unready()
	}
	return []node.ID{c.clientProcess()}
}

func (c *checker) Outcome() (node.Outcome, error) {
	c.sort()
	if err := c.checkProgress(); err != nil {
		return node.Outcome{}, err
	}
	if err := c.check(&c.history); err != nil {
		return node.Outcome{}, err
	}
	return c.measure(), nil
}

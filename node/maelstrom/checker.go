package maelstrom

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/internal/era"
)

// maxHistoryBytes bounds the answers that are kept. Each read of a set holds the whole set.
const maxHistoryBytes = 512 << 20

// A phase is a part of a trial. They come in this order.
type phase int

const (
	starting phase = iota // until the nodes have answered init
	loading               // until the last operation has started, and the last fault is over
	healing               // until the faults that had no end are undone
	pinging               // until every link carries messages again
	settling              // until the nodes have had their time, and every operation has ended
	reading               // until the final reads have ended
	stopping              // until the bridges have stopped
)

// A checker conducts a trial, and then judges its history.
type checker struct {
	history
	trial trial.Healer
	phase phase
	// ready holds the nodes that have answered init, and awaited holds those that have yet to carry out an order.
	ready        map[node.ID]bool
	awaited      []node.ID
	settled      time.Duration
	clientStatus clientStatus

	answerBytes int
	served      int64
	traffic     traffic
	eras        era.Log[node.ID]
	// seen holds when each node was first found to have each value.
	seen map[node.ID]map[int]time.Duration
}

func newChecker(c config, t node.Trial) *checker {
	return &checker{
		history: history{config: c, died: map[node.ID]time.Duration{}}, trial: t.(trial.Healer),
		ready: map[node.ID]bool{}, seen: map[node.ID]map[int]time.Duration{}, eras: era.NewLog[node.ID](c.nodes),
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

func (c *checker) unready() []node.ID {
	return c.nodesWhere(func(id node.ID) bool { return c.trial.Alive(id) && !c.trial.Paused(id) && !c.ready[id] })
}

func (c *checker) Observe(o node.Observation) (err error) {
	at := o.At - c.trial.Started()
	switch o.Topic {
	case topicFailed:
		return trial.Failed(errors.New(string(o.Data)))
	case topicReady:
		c.ready[o.Node] = c.ready[o.Node] || o.Incarnation == c.trial.Incarnation(o.Node)
	case topicReached, topicStopped:
		c.awaited = slices.DeleteFunc(c.awaited, func(id node.ID) bool { return id == o.Node })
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
	c.advance(at)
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
		return trial.Failed(fmt.Errorf("the answers in the history exceed its limit of %d MiB: lower op-rate or duration", maxHistoryBytes>>20))
	}
	return c.checkAnswer(op)
}

// advance enters the next phase, if this one is over. The clients' ticks keep it coming.
func (c *checker) advance(now time.Duration) {
	status := c.clientStatus
	switch {
	case c.phase == starting && len(c.unready()) == 0:
		c.phase = loading
		c.trial.Input(c.clientProcess(), encode(order{Action: orderLoad}))
	case c.phase == loading && status.Started == c.operations() && !c.trial.FaultsPending():
		c.phase = healing
		c.trial.Heal()
	case c.phase == healing && !c.trial.FaultsPending() && len(c.unready()) == 0:
		c.phase, c.alive = pinging, c.nodesWhere(c.trial.Alive)
		// After a long cut, a transport may wait for seconds before it tries again.
		if c.converges && c.eras.Faulted() {
			c.orderBridges(order{orderPing, c.alive})
		}
	case c.phase == pinging && len(c.awaited) == 0:
		c.phase, c.settled = settling, now+c.settle
	case c.phase == settling && c.converges && now >= c.settled && !status.Busy:
		c.phase = reading
		c.trial.Input(c.clientProcess(), encode(order{orderFinalReads, c.alive}))
	case (c.phase == settling && !c.converges || c.phase == reading && status.Final) && !status.Busy:
		c.phase = stopping
		c.orderBridges(order{Action: orderStop})
	}
}

func (c *checker) orderBridges(o order) {
	c.awaited = slices.Clone(c.alive)
	for _, id := range c.alive {
		c.trial.Input(id, encode(o))
	}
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
	return node.Progress{Began: c.phase > starting, Published: int64(c.clientStatus.Started), Delivered: c.served}
}

func (c *checker) Waiting() []node.ID {
	switch {
	case c.phase == stopping || len(c.awaited) > 0:
		return c.awaited
	case c.phase == starting && len(c.unready()) > 0:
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

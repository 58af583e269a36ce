package maelstrom

import (
	"encoding/json"
	"time"

	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

// What the bridges and the services tell the checker, besides the topics of a load.
const (
	topicSeen    = "seen"    // []int: values that a probe has found for the first time
	topicTraffic = "traffic" // traffic, since the last one
)

// traffic counts what a node sent to other nodes and to services.
type traffic struct {
	Sent int64
	// Of those, Cut met a fault, and Dropped met the drop parameter.
	Cut, Dropped int64
}

// A checker adds what the bridges know to the checker of a load.
type checker struct {
	*load.Checker
	trial   node.Trial
	probe   time.Duration
	traffic traffic
	// seen holds when each node was first found to have each value.
	seen map[node.ID]map[int]time.Duration
}

func newChecker(c config, t node.Trial) *checker {
	return &checker{Checker: load.NewChecker(c.Config, t, nil), trial: t, probe: c.probe, seen: map[node.ID]map[int]time.Duration{}}
}

func (c *checker) Observe(o node.Observation) (err error) {
	switch o.Topic {
	case topicTraffic:
		var more traffic
		err = json.Unmarshal(o.Data, &more)
		c.traffic = traffic{c.traffic.Sent + more.Sent, c.traffic.Cut + more.Cut, c.traffic.Dropped + more.Dropped}
	case topicSeen:
		var values []int
		err = json.Unmarshal(o.Data, &values)
		c.noteSeen(o.Node, values, o.At-c.trial.Started())
	default:
		err = c.Checker.Observe(o)
	}
	return err
}

// Fault tells each bridge whom it cannot reach now.
func (c *checker) Fault(f node.Fault) {
	c.Checker.Fault(f)
	for _, from := range c.NodesWhere(c.trial.Alive) {
		cut := c.NodesWhere(func(to node.ID) bool { return !c.trial.Alive(to) || !c.trial.Reaches(from, to) })
		c.trial.Input(from, model.Encode(load.Order{Action: load.OrderCut, Nodes: cut}))
	}
}

package main

import (
	"time"

	"github.com/lossybench/lossybench/node"
)

// A spread follows the rumour through one trial.
type spread struct {
	trial     node.Trial
	informed  map[node.ID]bool
	last      time.Duration // when the last node first heard the rumour
	redundant int
}

func (s *spread) Observe(o node.Observation) error {
	if s.informed[o.Node] {
		s.redundant++
	} else {
		s.informed[o.Node], s.last = true, max(s.last, o.At)
	}
	return nil
}

func (s *spread) Waiting() (ids []node.ID) {
	for id := node.ID(1); int(id) <= s.trial.Setup().Nodes; id++ {
		if s.trial.Alive(id) && !s.informed[id] {
			ids = append(ids, id)
		}
	}
	return ids
}

func (s *spread) Outcome() (node.Outcome, error) {
	return node.Outcome{Latency: new(max(0, s.last-s.trial.Started())), Extra: s.Partial()}, nil
}

// Partial keeps the figures of a trial in which the rumour missed a node.
func (s *spread) Partial() map[string]float64 {
	return map[string]float64{
		"redundant": float64(s.redundant),
		"coverage":  100 * float64(len(s.informed)) / float64(s.trial.Setup().Nodes),
	}
}

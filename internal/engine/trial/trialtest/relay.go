// Package trialtest has small workloads, and a suite of trials over them, that
// hold the simulator and real processes to one behaviour.
package trialtest

import (
	"errors"
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// Workloads are those that the suite runs.
func Workloads() []node.Workload { return []node.Workload{Relay(), Chatter()} }

const (
	token node.Kind = iota
	receipt
)

// Relay passes a token from node 1 to node n, which ends the trial. A receipt
// then goes all the way back, and so is counted only if the trial drains.
// The parameter mischief makes node 2 panic, hang, lie or save too much.
func Relay() node.Workload {
	return node.Workload{
		Name:     "relay",
		Messages: []node.MessageType{token: {Name: "token"}, receipt: {Name: "receipt"}},
		Params:   []node.Param{{Name: "mischief", Default: "none", Parse: node.OneOf("none", "panic", "hang", "lie", "hoard")}},
		Plan: func(setup node.Setup) (node.Plan, error) {
			plan := node.Plan{Initiators: []node.ID{1}}
			for id := node.ID(1); int(id) < setup.Nodes; id++ {
				plan.Links = append(plan.Links, node.Link{A: id, B: id + 1})
			}
			return plan, nil
		},
		New:   func(setup node.Setup, _ node.ID) node.Protocol { return relay{setup} },
		Check: func(trial node.Trial) node.Checker { return &relayChecker{trial: trial} },
	}
}

type relay struct{ node.Setup }

func (r relay) Start(env node.Env) {
	if env.Self() == 1 {
		r.Receive(env, 0, node.Message{Kind: token, Data: []byte("abc")})
	}
}

func (r relay) Receive(env node.Env, _ node.ID, m node.Message) {
	if env.Self() == 2 {
		r.misbehave(env)
	}
	if m.Kind == token && int(env.Self()) < r.Nodes {
		env.Send(env.Self()+1, m)
		return
	}
	if m.Kind == token {
		env.Observe("arrived", m.Data)
	}
	if env.Self() > 1 {
		env.Send(env.Self()-1, node.Message{Kind: receipt})
	}
}

func (r relay) misbehave(env node.Env) {
	switch r.Params.String("mischief") {
	case "panic":
		panic("node 2 is told to")
	case "hang":
		time.Sleep(time.Hour)
	case "hoard":
		env.Save(make([]byte, node.MaxMessageSize+1))
	case "lie":
		env.Observe("arrived", []byte("xyz"))
	}
}

type relayChecker struct {
	trial   node.Trial
	arrival *node.Observation
}

func (c *relayChecker) Observe(o node.Observation) error {
	if string(o.Data) != "abc" {
		return fmt.Errorf("node %d saw the token as %q", o.Node, o.Data)
	}
	if c.arrival != nil {
		return errors.New("the token arrived twice")
	}
	c.arrival = &o
	c.trial.Mark(o.Node, o.At, o.Topic)
	return nil
}

func (c *relayChecker) Waiting() []node.ID {
	if c.arrival == nil {
		return []node.ID{node.ID(c.trial.Setup().Nodes)}
	}
	return nil
}

func (c *relayChecker) Outcome() (node.Outcome, error) {
	return node.Outcome{Latency: new(c.arrival.At - c.trial.Started()), Hops: c.arrival.Hops}, nil
}

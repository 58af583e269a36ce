package main

import (
	"time"

	"github.com/lossybench/lossybench/node"
)

const (
	rumour    node.Kind    = 0
	nextRound node.TimerID = 0
	source    node.ID      = 1
)

// A gossiper pushes the rumour to random peers for some rounds, once it has heard it.
type gossiper struct {
	nodes, fanout, roundsLeft int
	period                    time.Duration
	informed                  bool
}

func (g *gossiper) Start(env node.Env) {
	if env.Self() == source {
		g.hear(env)
	}
}

func (g *gossiper) Receive(env node.Env, _ node.ID, _ node.Message) { g.hear(env) }

func (g *gossiper) Timer(env node.Env, _ node.TimerID) { g.push(env) }

func (g *gossiper) hear(env node.Env) {
	env.Observe("heard", nil)
	if !g.informed {
		g.informed = true
		g.push(env)
	}
}

func (g *gossiper) push(env node.Env) {
	// Each peer is 1 to nodes-1 places further round the circle of ids.
	for _, skip := range env.Rand().Perm(g.nodes - 1)[:g.fanout] {
		peer := (int(env.Self())+skip)%g.nodes + 1
		env.Send(node.ID(peer), node.Message{Kind: rumour})
	}
	if g.roundsLeft--; g.roundsLeft > 0 {
		env.SetTimer(nextRound, g.period)
	}
}

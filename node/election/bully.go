package election

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
)

// Each of Bully's messages holds the sender's term.
const (
	bullyElection node.Kind = iota
	bullyOK
	bullyLeader
	bullyHeartbeat
)

// bullyWorkload is Garcia-Molina's election on a complete graph. The highest id wins.
func bullyWorkload() node.Workload {
	return node.Workload{
		Name:    "bully",
		Summary: "Bully election on a complete graph; the highest id wins",
		Messages: []node.MessageType{
			bullyElection:  {Name: "election"},
			bullyOK:        {Name: "ok"},
			bullyLeader:    {Name: "leader"},
			bullyHeartbeat: {Name: "heartbeat", Background: true},
		},
		Params: append([]node.Param{
			initiatorParam(),
			timeParam(paramAnswerTimeout, "how long a node waits for an ok before it declares itself leader", "from nodes and delay, and without faults from loss", defaultAnswerTimeout),
			timeParam(paramLeaderTimeout, "how long a node waits for a leader after an ok, before it starts a new term", "twice answer-timeout", defaultLeaderTimeout),
		}, detectorParams()...),
		Roles:           []string{node.RoleLeader},
		ToleratesFaults: tolerated,
		Plan: func(setup node.Setup) (node.Plan, error) {
			recovery := setup.Params.Duration(paramAnswerTimeout) + setup.Params.Duration(paramLeaderTimeout)
			return plan(setup, node.CompleteGraph(setup.Nodes), initiators(setup), recovery)
		},
		New: func(setup node.Setup, self node.ID) node.Protocol {
			return &bully{
				self: self, lower: span(1, self-1), higher: span(self+1, node.ID(setup.Nodes)),
				initiators: initiators(setup), detector: newDetector(setup),
				answerTimeout: answerWait{least: setup.Params.Duration(paramAnswerTimeout)},
				leaderTimeout: newBackoff(setup.Params.Duration(paramLeaderTimeout)),
			}
		},
		Check: check(node.LeaderRule{Winner: node.HighestID}),
	}
}

type bully struct {
	self                      node.ID
	lower, higher, initiators []node.ID
	answerTimeout             answerWait
	leaderTimeout             backoff
	detector                  detector
	belief

	term int
	// held says that this node has held its election of the term. answerer
	// and winner are the highest to have sent ok and leader in it.
	held             bool
	answerer, winner node.ID
	// wonTerm is the last term that this node won.
	wonTerm int
}

func (b *bully) Start(env node.Env) {
	b.detector.start(env)
	switch {
	case env.Incarnation() > 0:
		// Term 0 is lower than any other, so those who hear it tell the current one.
		b.holdElection(env)
	case slices.Contains(b.initiators, b.self):
		b.newTerm(env)
	case b.detector.on():
		env.SetTimer(timerLeader, b.leaderTimeout.wait) // The initiators may die first.
	}
}

func (b *bully) Receive(env node.Env, from node.ID, m node.Message) {
	b.detector.heard(from)
	term := fieldsOf(m)[0]
	if term < b.term {
		b.answerStale(env, from, m.Kind)
		return
	}
	if term > b.term {
		b.enter(env, term)
	}
	switch m.Kind {
	case bullyElection:
		env.Send(from, message(bullyOK, b.term))
		b.holdElection(env)
	case bullyOK:
		b.holdElection(env) // It has, unless this ok has just told it the term.
		if from > b.self {
			b.answerTimeout.answered(env, b.winner == b.self)
		}
		if from > max(b.self, b.answerer) && b.winner == 0 {
			b.answerer = from
			env.StopTimer(timerAnswer)
			env.SetTimer(timerLeader, b.leaderTimeout.wait)
		}
	case bullyLeader, bullyHeartbeat:
		switch {
		case from <= b.winner:
		case from < b.self:
			b.newTerm(env)
		default:
			b.accept(env, from)
		}
	}
}

func (b *bully) answerStale(env node.Env, to node.ID, kind node.Kind) {
	switch {
	case kind != bullyElection && kind != bullyLeader:
	case b.winner == b.self:
		env.Send(to, message(bullyLeader, b.term))
	default:
		env.Send(to, message(bullyOK, b.term))
	}
}

func (b *bully) enter(env node.Env, term int) {
	b.term, b.held, b.answerer, b.winner = term, false, 0, 0
	b.answerTimeout.open = false
	b.leaderTimeout.begin(env)
	env.StopTimer(timerLeader)
}

func (b *bully) newTerm(env node.Env) {
	b.enter(env, b.term+1)
	b.holdElection(env)
}

// holdElection challenges every higher node, once a term. It does so even if the
// winner is known, which keeps the number of messages independent of timing.
func (b *bully) holdElection(env node.Env) {
	if b.held {
		return
	}
	b.held = true
	broadcast(env, b.higher, message(bullyElection, b.term))
	if len(b.higher) == 0 {
		b.announce(env)
	} else if b.winner == 0 {
		env.SetTimer(timerAnswer, b.answerTimeout.begin(env))
	}
}

func (b *bully) announce(env node.Env) {
	b.wonTerm = b.term
	b.accept(env, b.self)
	b.tellAll(env, message(bullyLeader, b.term))
}

func (b *bully) accept(env node.Env, winner node.ID) {
	b.winner = winner
	b.leaderTimeout.end(env)
	env.StopTimer(timerAnswer)
	env.StopTimer(timerLeader)
	b.follow(env, winner)
	if winner == b.self {
		b.detector.watch()
	} else {
		b.detector.watch(winner)
	}
}

func (b *bully) Timer(env node.Env, id node.TimerID) {
	switch id {
	case timerAnswer:
		node.ReportTimeout(env, b.answerTimeout.wait, b.higher...)
		b.announce(env)
	case timerLeader:
		if b.answerer != 0 {
			node.ReportTimeout(env, b.leaderTimeout.wait, b.answerer)
		} else {
			node.ReportTimeout(env, b.leaderTimeout.wait, b.initiators...)
		}
		b.newTerm(env)
	case timerHeartbeat:
		// Higher nodes get heartbeats too: that is how a healed partition is found.
		if b.leader == b.self {
			b.tellAll(env, message(bullyHeartbeat, b.wonTerm))
		}
		if b.detector.tick(env) {
			b.loseLeader(env)
		}
	}
}

func (b *bully) PeerUp(node.Env, node.ID) {}

func (b *bully) PeerDown(env node.Env, peer node.ID) {
	if b.detector.suspect(env, peer) {
		b.loseLeader(env)
	}
}

func (b *bully) loseLeader(env node.Env) {
	b.follow(env, 0)
	b.detector.watch()
	// With no winner, another node noticed first and this is already the next term.
	if b.winner != 0 {
		b.newTerm(env)
	}
}

func (b *bully) tellAll(env node.Env, m node.Message) {
	broadcast(env, b.higher, m)
	broadcast(env, b.lower, m)
}

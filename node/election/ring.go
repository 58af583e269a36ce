package election

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
)

const (
	ringElection  node.Kind = iota // epoch, the ids gathered
	ringLeader                     // epoch, initiator, winner
	ringHeartbeat                  // epoch, its winner or 0
	ringAlive                      // the answer to a heartbeat
)

// lookahead is how many nodes are watched for each one skipped, so that a gap of
// any length is crossed in a few waits rather than one a node.
const lookahead = 4

// ringWorkload is the ring election of Tanenbaum and van Steen. The highest id wins.
func ringWorkload() node.Workload {
	return node.Workload{
		Name:    "ring",
		Summary: "Ring election in id order; the highest id wins",
		Messages: []node.MessageType{
			ringElection:  {Name: "election"},
			ringLeader:    {Name: "leader"},
			ringHeartbeat: {Name: "heartbeat", Background: true},
			ringAlive:     {Name: "alive", Background: true},
		},
		Params: append([]node.Param{
			initiatorParam(),
			timeParam(paramLapTimeout, "how long a node waits for a leader before it starts a new epoch", "from nodes and delay, and without faults from loss", defaultLapTimeout),
		}, detectorParams()...),
		Roles:           []string{node.RoleLeader},
		ToleratesFaults: tolerated,
		Plan: func(setup node.Setup) (node.Plan, error) {
			return plan(setup, cycle(setup.Nodes), initiators(setup), setup.Params.Duration(paramLapTimeout))
		},
		New: func(setup node.Setup, self node.ID) node.Protocol {
			return &ring{
				self: self, nodes: setup.Nodes, initiates: slices.Contains(initiators(setup), self),
				lapTimeout: newBackoff(setup.Params.Duration(paramLapTimeout)), detector: newDetector(setup),
			}
		},
		Check: check(node.LeaderRule{Winner: node.HighestID}),
	}
}

type ring struct {
	self       node.ID
	nodes      int
	initiates  bool
	lapTimeout backoff
	detector   detector
	belief

	// successor is the next node that is not suspected, or self if there is none.
	successor node.ID
	epoch     int
	winner    node.ID
	// announced holds the initiators whose leader message has passed in this epoch.
	announced map[int]bool
}

func (r *ring) Start(env node.Env) {
	r.detector.start(env)
	r.findSuccessor()
	if r.initiates && env.Incarnation() == 0 || r.successor == r.self {
		r.elect(env, 1)
	} else if r.detector.on() {
		env.SetTimer(timerLeader, r.lapTimeout.wait)
	}
}

func (r *ring) Receive(env node.Env, from node.ID, m node.Message) {
	if m.Kind == ringAlive {
		// Only an answer shows that the link works both ways.
		if r.detector.heard(from) {
			r.mend(env)
		}
		return
	}
	fields := fieldsOf(m)
	epoch := fields[0]
	if m.Kind == ringHeartbeat {
		env.Send(from, message(ringAlive))
		// A link keeps its order, so a result that is news here never came round:
		// this node was skipped, or is new, or two rings have met.
		if winner := node.ID(fields[1]); winner != 0 && (epoch > r.epoch || epoch == r.epoch && winner > r.winner) {
			r.elect(env, epoch+1)
		}
		return
	}
	if epoch < r.epoch {
		return
	}
	if epoch > r.epoch {
		r.enter(env, epoch)
	}
	if m.Kind == ringLeader {
		r.announce(env, fields[1], node.ID(fields[2]))
	} else if ids := fields[1:]; gathered(ids, int(r.self)) {
		// The first node visited twice is the initiator, or stands in for it.
		r.announce(env, ids[0], node.ID(slices.Max(ids)))
	} else {
		r.pass(env, message(ringElection, gather(fields, int(r.self))...))
	}
}

// Past longList ids, an election writes consecutive ones as "first, through, last".
// A large ring's bytes would otherwise grow with the square of its size.
const (
	longList = 256
	through  = 0
)

func gather(fields []int, id int) []int {
	switch last := len(fields) - 1; {
	case last < longList || fields[last] != id-1:
		return append(fields, id)
	case fields[last-1] == through:
		return append(fields[:last], id)
	default:
		return append(fields, through, id)
	}
}

func gathered(ids []int, id int) bool {
	for i, listed := range ids {
		if listed == id || listed == through && ids[i-1] < id && id < ids[i+1] {
			return true
		}
	}
	return false
}

func (r *ring) enter(env node.Env, epoch int) {
	r.epoch, r.winner, r.announced = epoch, 0, map[int]bool{}
	env.SetTimer(timerLeader, r.lapTimeout.begin(env))
}

func (r *ring) elect(env node.Env, epoch int) {
	r.enter(env, epoch)
	r.pass(env, message(ringElection, epoch, int(r.self)))
}

func (r *ring) announce(env node.Env, initiator int, winner node.ID) {
	switch {
	case r.announced[initiator] || winner < r.winner:
	case winner < r.self || r.detector.suspects(winner):
		r.elect(env, r.epoch+1)
	default:
		r.announced[initiator] = true
		r.accept(env, winner)
		r.pass(env, message(ringLeader, r.epoch, initiator, int(winner)))
	}
}

func (r *ring) accept(env node.Env, winner node.ID) {
	r.winner = winner
	r.lapTimeout.end(env)
	env.StopTimer(timerLeader)
	r.follow(env, winner)
}

func (r *ring) pass(env node.Env, m node.Message) {
	if r.successor == r.self {
		r.accept(env, r.self)
	} else {
		env.Send(r.successor, m)
	}
}

// findSuccessor skips suspects. It keeps watching them, to see them return.
func (r *ring) findSuccessor() {
	ahead := func(steps int) node.ID { return node.ID((int(r.self)-1+steps)%r.nodes + 1) }
	skipped := 0
	for r.detector.suspects(ahead(skipped + 1)) {
		skipped++
	}
	r.successor = ahead(skipped + 1)
	watched := make([]node.ID, min(lookahead*skipped+1, r.nodes-1))
	for i := range watched {
		watched[i] = ahead(i + 1)
	}
	r.detector.watch(watched...)
}

// mend follows a change in who is suspected. It elects again if the winner is
// dead, or if the lap under way may have been lost.
func (r *ring) mend(env node.Env) {
	if r.detector.suspects(r.leader) {
		r.follow(env, 0)
	}
	before := r.successor
	dead := r.detector.suspects(r.winner)
	r.findSuccessor()
	if dead || r.winner == 0 && r.successor != before {
		r.elect(env, r.epoch+1)
	}
}

func (r *ring) Timer(env node.Env, id node.TimerID) {
	if id == timerLeader {
		node.ReportTimeout(env, r.lapTimeout.wait)
		r.elect(env, r.epoch+1)
		return
	}
	if r.detector.tick(env) {
		r.mend(env)
	}
	for _, peer := range r.detector.watched {
		// Only the successor has been sent the result before this heartbeat.
		var winner node.ID
		if peer == r.successor {
			winner = r.winner
		}
		env.Send(peer, message(ringHeartbeat, r.epoch, int(winner)))
	}
}

func (r *ring) PeerUp(node.Env, node.ID) {}

func (r *ring) PeerDown(env node.Env, peer node.ID) {
	if r.detector.suspect(env, peer) {
		r.mend(env)
	}
}

package election

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
)

// Each of Yo-Yo's messages but the heartbeat starts with an epoch and an iteration.
const (
	yoyoSetup     node.Kind = iota
	yoyoYo                  // then the value
	yoyoYes                 // then what becomes of the link
	yoyoNo                  // likewise
	yoyoLeader              // then the winner
	yoyoHeartbeat           // empty, or one field if the sender does not hear the receiver
)

// yoyoWorkload is Santoro's election on any connected graph. The lowest id wins.
func yoyoWorkload() node.Workload {
	return node.Workload{
		Name:    "yoyo",
		Summary: "Yo-Yo election on any connected graph; the lowest id wins",
		Messages: []node.MessageType{
			yoyoSetup:     {Name: "setup"},
			yoyoYo:        {Name: "yo"},
			yoyoYes:       {Name: "yes"},
			yoyoNo:        {Name: "no"},
			yoyoLeader:    {Name: "leader"},
			yoyoHeartbeat: {Name: "heartbeat", Background: true},
		},
		Params:          append(topologyParams(), detectorParams()...),
		Roles:           []string{node.RoleLeader},
		ToleratesFaults: tolerated,
		Plan: func(setup node.Setup) (node.Plan, error) {
			links, err := topology(setup)
			if err != nil {
				return node.Plan{}, err
			}
			return plan(setup, links, nil, 0)
		},
		New: func(setup node.Setup, self node.ID) node.Protocol {
			links, _ := topology(setup) // Plan has refused a bad one.
			return &yoyo{neighbours: neighboursOf(self, links), detector: newDetector(setup), deaf: map[node.ID]bool{}}
		},
		Check: check(node.LeaderRule{Winner: node.LowestID, OverLinks: true}),
	}
}

// yoyo runs the algorithm once an epoch, over the links that work. A node whose
// links change starts a higher epoch, and its setup messages spread it.
type yoyo struct {
	neighbours []node.ID
	detector   detector
	// deaf marks the neighbours that say they do not hear this node.
	deaf map[node.ID]bool
	belief
	run *yoyoRun
}

func (y *yoyo) Start(env node.Env) {
	y.detector.start(env)
	y.detector.watch(y.neighbours...)
	y.begin(env, 1)
}

func (y *yoyo) works(peer node.ID) bool { return !y.detector.suspects(peer) && !y.deaf[peer] }

func (y *yoyo) begin(env node.Env, epoch int) {
	if y.detector.suspects(y.leader) {
		y.follow(env, 0)
	}
	working := slices.DeleteFunc(slices.Clone(y.neighbours), func(peer node.ID) bool { return !y.works(peer) })
	y.run = startRun(env, epoch, working, &y.belief)
}

func (y *yoyo) Receive(env node.Env, from node.ID, m node.Message) {
	worked := y.works(from)
	y.detector.heard(from)
	if y.detector.on() {
		y.deaf[from] = m.Kind == yoyoHeartbeat && len(m.Data) > 0
	}
	if y.works(from) != worked {
		y.begin(env, y.run.epoch+1)
	}
	if m.Kind == yoyoHeartbeat {
		return
	}
	fields := fieldsOf(m)
	if epoch := fields[0]; epoch >= y.run.epoch {
		if epoch > y.run.epoch {
			y.begin(env, epoch)
		}
		y.run.receive(yoyoMessage{from: from, kind: m.Kind, iteration: fields[1], content: fields[2]})
	}
}

func (y *yoyo) Timer(env node.Env, _ node.TimerID) {
	if y.detector.tick(env) {
		y.begin(env, y.run.epoch+1)
	}
	for _, peer := range y.neighbours {
		if y.detector.suspects(peer) {
			env.Send(peer, message(yoyoHeartbeat, 1))
		} else {
			env.Send(peer, message(yoyoHeartbeat))
		}
	}
}

func (y *yoyo) PeerUp(node.Env, node.ID) {}

func (y *yoyo) PeerDown(env node.Env, peer node.ID) {
	if y.detector.suspect(env, peer) {
		y.begin(env, y.run.epoch+1)
	}
}

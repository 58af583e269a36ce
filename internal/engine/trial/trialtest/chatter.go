package trialtest

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

const chatterPeriod = 10 * time.Millisecond

// Chatter makes every node send numbered messages to all others, and holds
// the driver to its promises: no gap without a PeerDown, state that survives a
// restart, and after each fault, word from every node that can be reached.
func Chatter() node.Workload {
	return node.Workload{
		Name:     "chatter",
		Messages: []node.MessageType{{Name: "number", Background: true}},
		Roles:    []string{"lowest"},
		New: func(setup node.Setup, _ node.ID) node.Protocol {
			return &chatter{nodes: node.ID(setup.Nodes), heard: map[node.ID]uint64{}}
		},
		Check: func(trial node.Trial) node.Checker {
			return &chatterChecker{trial: trial, waiting: map[node.ID]bool{1: true}, lives: map[node.ID]int{}}
		},
	}
}

type chatter struct {
	nodes node.ID
	sent  uint64
	// heard is the last number from each peer on the current connection.
	heard map[node.ID]uint64
	// roll is the checker's last input: its round, then the peers yet to be heard.
	roll []byte
}

func (c *chatter) Start(env node.Env) {
	lives := append(env.Saved(), 0)
	env.Save(lives)
	env.Append(lives)
	records := env.Appended()
	if len(records) != len(lives) || len(records[0]) != 1 {
		env.Observe("broken", fmt.Appendf(nil, "has the log %v in its life %d", records, len(lives)))
	}
	env.Observe("lives", []byte{byte(len(lives))})
	c.Timer(env, 0)
}

func (c *chatter) Timer(env node.Env, id node.TimerID) {
	c.sent++
	for peer := node.ID(1); peer <= c.nodes; peer++ {
		if peer != env.Self() {
			env.Send(peer, node.Message{Data: binary.AppendUvarint(nil, c.sent)})
		}
	}
	env.SetTimer(id, chatterPeriod)
}

func (c *chatter) Receive(env node.Env, from node.ID, m node.Message) {
	number, _ := binary.Uvarint(m.Data)
	if last, ok := c.heard[from]; ok && number != last+1 {
		env.Observe("broken", fmt.Appendf(nil, "got %d after %d from node %d", number, last, from))
	}
	c.heard[from] = number
	if c.roll != nil {
		rest := slices.DeleteFunc(c.roll[1:], func(peer byte) bool { return node.ID(peer) == from })
		c.Input(env, c.roll[:1+len(rest)])
	}
}

func (c *chatter) Input(env node.Env, roll []byte) {
	if c.roll = slices.Clone(roll); len(roll) == 1 {
		env.Observe("heard", roll)
		c.roll = nil
	}
}

func (c *chatter) PeerUp(node.Env, node.ID)          {}
func (c *chatter) PeerDown(_ node.Env, peer node.ID) { delete(c.heard, peer) }

type chatterChecker struct {
	trial   node.Trial
	round   byte
	waiting map[node.ID]bool
	lives   map[node.ID]int
}

func (c *chatterChecker) Observe(o node.Observation) error {
	switch o.Topic {
	case "broken":
		return fmt.Errorf("node %d %s", o.Node, o.Data)
	case "lives":
		if c.lives[o.Node]++; int(o.Data[0]) != c.lives[o.Node] {
			return fmt.Errorf("node %d remembers %d starts of %d", o.Node, o.Data[0], c.lives[o.Node])
		}
		if c.round == 0 {
			c.callRoll()
		}
	case "heard":
		if o.Data[0] == c.round {
			delete(c.waiting, o.Node)
		}
	}
	return nil
}

func (c *chatterChecker) Fault(node.Fault) { c.callRoll() }

func (c *chatterChecker) callRoll() {
	c.round++
	clear(c.waiting)
	running := c.running()
	for _, id := range running {
		roll := []byte{c.round}
		for _, peer := range running {
			if peer != id && c.trial.Reaches(id, peer) && c.trial.Reaches(peer, id) {
				roll = append(roll, byte(peer))
			}
		}
		c.waiting[id] = true
		c.trial.Input(id, roll)
	}
}

func (c *chatterChecker) running() (ids []node.ID) {
	for id := node.ID(1); int(id) <= c.trial.Plan().Processes; id++ {
		if c.trial.Alive(id) && !c.trial.Paused(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (c *chatterChecker) Holder(string) node.ID {
	if running := c.running(); len(running) > 0 {
		return running[0]
	}
	return 0
}

func (c *chatterChecker) Waiting() []node.ID { return slices.Collect(maps.Keys(c.waiting)) }

func (c *chatterChecker) Outcome() (node.Outcome, error) {
	starts := 0
	for _, lives := range c.lives {
		starts += lives
	}
	return node.Outcome{Extra: map[string]float64{"starts": float64(starts)}}, nil
}

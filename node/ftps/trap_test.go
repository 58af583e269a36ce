package ftps_test

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A trap aims a fault at the process that is about to send some message. Faults
// at random times seldom fall between two sends, or in a given step of a flush.
// Its fault names the trap's role, which has a holder once the trap has sprung.
type trap struct {
	kind    node.Kind
	servers bool // it watches the servers' group, and otherwise the others
	// It lets spared messages pass, counting from a time after its fault's anchor.
	spared int
	after  time.Duration
	// fatal says that the victim does nothing more, even in the current call.
	fatal bool

	passed int
	anchor time.Duration
	victim node.ID
}

func trapRole(index int) string { return "victim" + strconv.Itoa(index) }

func (t *trap) String() string {
	return fmt.Sprintf("%s %d after %s (servers: %t)", wire.Messages()[t.kind].Name, t.spared+1, t.after, t.servers)
}

// trapLife ends a trap in time for the last restart to undo its fault.
const trapLife = (stormy - 30) * time.Millisecond

func (t *trap) springs(now time.Duration, m node.Message) bool {
	armed := t.anchor != 0 && t.victim == 0 && now >= t.anchor+t.after && now < t.anchor+trapLife
	if !armed || m.Kind != t.kind || (m.Stream == wire.Servers.Number()) != t.servers {
		return false
	}
	t.passed++
	return t.sprang()
}

func (t *trap) sprang() bool { return t.passed > t.spared }

// withTraps returns a workload for one simulated trial.
func withTraps(w node.Workload, traps []*trap) node.Workload {
	newProtocol, newChecker := w.New, w.Check
	w.Roles = slices.Clone(w.Roles)
	for i := range traps {
		w.Roles = append(w.Roles, trapRole(i))
	}
	w.New = func(setup node.Setup, self node.ID) node.Protocol {
		return &trapped{protocol: newProtocol(setup, self), env: trappedEnv{traps: traps}}
	}
	w.Check = func(trial node.Trial) node.Checker {
		return &trapChecker{wholeChecker: newChecker(trial).(wholeChecker), trial: trial, traps: traps}
	}
	return w
}

const sprung = "sprung"

type trappedEnv struct {
	node.Env
	traps []*trap
	dead  bool
}

func (e *trappedEnv) Send(to node.ID, m node.Message) {
	for _, t := range e.traps {
		if !e.dead && t.springs(e.Now(), m) {
			e.Observe(sprung, nil) // wakes the timeline
			t.victim, e.dead = e.Self(), t.fatal
		}
	}
	if !e.dead {
		e.Env.Send(to, m)
	}
}

func (e *trappedEnv) Observe(topic string, data []byte) {
	if !e.dead {
		e.Env.Observe(topic, data)
	}
}

// trapped runs a protocol in a trappedEnv.
type trapped struct {
	protocol node.Protocol
	env      trappedEnv
}

func (p *trapped) Start(env node.Env) {
	p.env.Env = env
	p.protocol.Start(&p.env)
}

func (p *trapped) Receive(_ node.Env, from node.ID, m node.Message) {
	p.protocol.Receive(&p.env, from, m)
}

func (p *trapped) Timer(_ node.Env, id node.TimerID) {
	p.protocol.(node.TimerHandler).Timer(&p.env, id)
}

func (p *trapped) PeerUp(_ node.Env, peer node.ID) {
	p.protocol.(node.LinkHandler).PeerUp(&p.env, peer)
}

func (p *trapped) PeerDown(_ node.Env, peer node.ID) {
	p.protocol.(node.LinkHandler).PeerDown(&p.env, peer)
}

func (p *trapped) Writable(_ node.Env, peer node.ID) {
	if handler, ok := p.protocol.(node.WritableHandler); ok {
		handler.Writable(&p.env, peer)
	}
}

func (p *trapped) Input(_ node.Env, data []byte) { p.protocol.(node.InputHandler).Input(&p.env, data) }

type wholeChecker interface {
	node.Checker
	node.RoleChecker
	node.FaultChecker
	node.LoadChecker
}

type trapChecker struct {
	wholeChecker
	trial node.Trial
	traps []*trap
}

func (c *trapChecker) Observe(o node.Observation) error {
	if o.Topic == sprung {
		return nil
	}
	return c.wholeChecker.Observe(o)
}

// Holder is first asked when the fault's anchor comes. The fault of a trap that
// never springs falls on node 1.
func (c *trapChecker) Holder(role string) node.ID {
	for i, t := range c.traps {
		if role != trapRole(i) {
			continue
		}
		if t.anchor == 0 {
			t.anchor = c.trial.Now()
		}
		if t.victim == 0 && c.trial.Now() >= t.anchor+trapLife {
			t.victim = 1
		}
		return t.victim
	}
	return c.wholeChecker.Holder(role)
}

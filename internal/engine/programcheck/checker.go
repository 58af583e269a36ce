// Package programcheck conducts and measures a trial of outside programs, from
// the events that their supervisors observe.
package programcheck

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/node"
)

// A member is the latest incarnation of a node.
type member struct {
	id                     node.ID
	role                   *role.Role
	started, ready, exited bool
	// startedAt is 0 for a node that waited for no other.
	startedAt, readyAt time.Duration
}

type checker struct {
	trial node.Trial
	// members are in the order of their ids, which follow each other.
	members []*member
	// readyRoles holds the roles that have been ready at some time.
	readyRoles map[string]bool
	// began says that all roles have, and readyAt is when the last became so.
	began   bool
	readyAt time.Duration
	// endedAt is the latest exit of a program that ends the trial.
	endedAt time.Duration
	eras    era.Log[node.ID]
	setUp
	holders
	operations
	// figures holds each node's last value, by name.
	figures map[string]map[node.ID]float64
}

// New returns the checker of a layout's programs.
func New(t node.Trial, layout role.Layout, network Network) node.Checker {
	return &checker{
		members: newMembers(layout), setUp: setUp{network: network, lossless: SetsUp(layout)},
		trial: t, readyRoles: map[string]bool{}, eras: era.NewLog[node.ID](t.Plan().Processes), figures: map[string]map[node.ID]float64{},
		holders:    holders{claims: map[string][]node.ID{}, history: map[string][]meter.Claim[node.ID]{}},
		operations: operations{meter: meter.Meter[node.ID]{CountOnly: t.Setup().Endless}, kinds: map[string]*kind{}, arrivals: map[node.ID]*arrivals{}},
	}
}

func newMembers(layout role.Layout) (members []*member) {
	for _, id := range layout.Programs() {
		members = append(members, newMember(id, layout.Of(id)))
	}
	return members
}

func newMember(id node.ID, r *role.Role) *member {
	return &member{id: id, role: r, started: len(r.After) == 0}
}

func (c *checker) member(id node.ID) *member { return c.members[id-c.members[0].id] }

func (c *checker) Observe(o node.Observation) error {
	m, event := c.member(o.Node), program.EventOf(o)
	// What a killed program measured still counts, but its state is gone.
	current := c.trial.Alive(m.id) && o.Incarnation == c.trial.Incarnation(m.id)
	var err error
	switch {
	case event.Kind == program.Malformed:
		err = errors.New(event.Text)
	case event.Kind == program.Operation:
		c.startLoss(event.At)
		c.noteResult(m, event.At)
		err = c.addOperation(m, event)
	case event.Kind == program.Metric:
		c.noteResult(m, event.At)
		err = c.addFigure(m.id, event)
	case !current:
	case event.Kind == program.Ready:
		m.ready, m.readyAt = true, event.At
		c.trial.Mark(m.id, event.At, "ready")
		c.advance(event.At)
	case event.Kind == program.Holds:
		err = c.claim(m.id, event)
	case event.Kind == program.Releases:
		c.release(m.id, event)
	case event.Kind == program.Exit:
		return c.exited(m, event)
	}
	if err != nil {
		return node.NoVerdict{Err: fmt.Errorf("node %d (%s) %w", m.id, m.role.Name, err)}
	}
	return nil
}

func (c *checker) exited(m *member, exit program.Event) error {
	over := c.endsTrial() && len(c.Waiting()) == 0
	m.exited = true
	var what string
	switch status := int(exit.Value); {
	case c.trial.Setup().Endless && c.began:
		return c.exitedForNow(m, exit)
	case over:
		return nil
	case status != 0:
		what = fmt.Sprint("exited with status ", status)
	case !m.ready:
		what = "exited before it was ready"
	case !m.role.EndsTrial:
		what = "exited before the trial ended: keep it in the foreground, or give its role ends-trial: true if it should exit"
	default:
		c.endedAt = max(c.endedAt, exit.At)
		return nil
	}
	return node.NoVerdict{Err: errors.New(program.Complaint(m.id, m.role.Name, what, exit.Text))}
}

// exitedForNow tells of any exit from an endless trial, in which the node lives on without its program.
func (c *checker) exitedForNow(m *member, exit program.Event) error {
	for held := range c.claims {
		c.release(m.id, program.Event{Kind: program.Releases, At: exit.At, Text: held})
	}
	if exit.Value == 0 {
		return node.NoVerdict{Err: program.Ended(fmt.Sprintf("node %d (%s) has finished; the fault 'restart %[1]d' runs it again", m.id, m.role.Name))}
	}
	return node.NoVerdict{Err: program.Ended(program.Complaint(m.id, m.role.Name, fmt.Sprint("exited with status ", int(exit.Value)), exit.Text))}
}

// advance starts the nodes whose turn has come. No role waits for a dead node.
func (c *checker) advance(at time.Duration) {
	unready := map[string]bool{}
	for _, m := range c.members {
		unready[m.role.Name] = unready[m.role.Name] || !m.ready && c.trial.Alive(m.id)
	}
	for name, waiting := range unready {
		if !waiting {
			c.readyRoles[name] = true
		}
	}
	var starting []node.ID
	for _, m := range c.members {
		if !m.started && !slices.ContainsFunc(m.role.After, func(name string) bool { return !c.readyRoles[name] }) {
			m.started, m.startedAt = true, at
			starting = append(starting, m.id)
		}
	}
	if c.lossless && lossIsDue(c.members) {
		c.startLoss(at)
	}
	for _, id := range starting {
		c.trial.Input(id, []byte{byte(program.Start)})
	}
	if !c.began {
		c.began, c.readyAt = len(c.readyRoles) == len(unready), max(c.readyAt, at)
	}
}

func (c *checker) Fault(f node.Fault) {
	c.startLoss(f.At)
	c.eras = c.eras.After(string(f.Action), f.Ends, f.At, c.trial)
	if f.Action == node.FaultRestart {
		for _, id := range f.Nodes {
			*c.member(id) = *newMember(id, c.member(id).role)
		}
	}
	c.advance(f.At)
	c.noteVacancies(f)
}

// Waiting lists the nodes that are not ready yet, and then those that end the trial.
func (c *checker) Waiting() (ids []node.ID) {
	for _, m := range c.members {
		if c.trial.Alive(m.id) && (!c.began && !m.ready || c.began && m.role.EndsTrial && !m.exited) {
			ids = append(ids, m.id)
		}
	}
	return ids
}

func (c *checker) Progress() node.Progress {
	return node.Progress{Began: c.began, Published: c.meter.Ended(), Delivered: c.meter.Succeeded()}
}

func (c *checker) Outcome() (node.Outcome, error) {
	if !c.endsTrial() {
		c.endedAt = c.trial.Now()
	}
	if c.endedAt == 0 {
		return node.Outcome{}, node.NoVerdict{Err: errors.New("the faults killed every program that ends the trial, so the trial was cut short")}
	}
	outcome, err := c.measure()
	if err = cmp.Or(err, c.checkLoss(c.trial.Started())); err != nil {
		return node.Outcome{}, node.NoVerdict{Err: err}
	}
	return outcome, nil
}

// endsTrial is false for programs that only serve a load, or a workload beside them.
func (c *checker) endsTrial() bool {
	return slices.ContainsFunc(c.members, func(m *member) bool { return m.role.EndsTrial })
}

package orchestrator

import (
	"cmp"
	"errors"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
)

// snapshotTimeout is the most that asking for a node's counts puts off its fault.
const snapshotTimeout = 100 * time.Millisecond

func (d *driver) SnapshotCounters(ids []node.ID) {
	running := d.running(ids)
	d.readCPU(running, spanEnd)
	d.askEach(running, control.TypeCount)
	_, err := d.awaitUntil(d.ctx, running, d.clock.Now()+snapshotTimeout)
	d.failure = cmp.Or(d.failure, err)
}

func (d *driver) Kill(id node.ID, silent bool) {
	if silent {
		d.fabric.Detach(int(id))
	}
	if m := d.nodes[id]; m != nil {
		m.killed, d.nodes[id] = true, nil
		m.Kill()
	}
}

func (d *driver) Respawn(id node.ID, incarnation int) error {
	// All that the last incarnation saved must be in before the next gets it.
	reaped := func() bool {
		for _, m := range d.incarnations {
			if m.id == id && !m.exited {
				return false
			}
		}
		return true
	}
	if err := d.processEvents(d.ctx, d.clock.Now()+setupTimeout, reaped); err != nil {
		return err
	}
	ids := []node.ID{id}
	if err := d.spawn(d.ctx, ids, incarnation); err != nil {
		return err
	}
	if err := d.prepare(d.ctx, ids); err != nil {
		return err
	}
	d.readCPU(ids, spanStart)
	return nil
}

func (d *driver) Rejoin(id node.ID) { d.askEach(d.running([]node.ID{id}), control.TypeStart) }

func (d *driver) Pause(id node.ID) {
	if m := d.nodes[id]; m != nil {
		m.paused = true
		m.Pause()
	}
}

func (d *driver) Resume(id node.ID) {
	if m := d.nodes[id]; m != nil {
		m.paused = false
		m.Resume()
	}
}

// Cut and SetLink impair the links first, since that would undo them later.
func (d *driver) Cut(from, to node.ID, cut bool) {
	d.Impair()
	d.fabric.Cut(int(from), int(to), cut)
}

func (d *driver) SetLink(from, to node.ID, model link.Model) {
	d.Impair()
	d.fabric.SetLink(int(from), int(to), model)
}

var errNotOffered = errors.New("only the simulator has this fault so far")

func (d *driver) Stop(node.ID)                 { d.failure = cmp.Or(d.failure, errNotOffered) }
func (d *driver) Skew(node.ID, time.Duration)  { d.failure = cmp.Or(d.failure, errNotOffered) }
func (d *driver) Reset(_, _ node.ID, _ uint16) { d.failure = cmp.Or(d.failure, errNotOffered) }
func (d *driver) CutPort(_, _ node.ID, _ uint16, _ bool) {
	d.failure = cmp.Or(d.failure, errNotOffered)
}

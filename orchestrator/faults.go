package orchestrator

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/trial"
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
	d.cutStopShort(id)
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
	d.Skew(id, d.skews[id])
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

func (d *driver) SetGraph(actual, known *link.Graph) {
	d.Impair()
	d.fabric.SetGraph(actual, known)
}

func (d *driver) SetLink(from, to node.ID, model link.Model) {
	d.Impair()
	d.fabric.SetLink(int(from), int(to), model)
}

func (d *driver) CutPort(from, to node.ID, port uint16, cut bool) {
	d.Impair()
	d.fabric.CutPort(int(from), int(to), port, cut)
}

func (d *driver) Reset(a, b node.ID, port uint16) { d.fabric.Reset(int(a), int(b), port) }

func (d *driver) Skew(id node.ID, ahead time.Duration) {
	d.skews[id] = ahead
	if m := d.nodes[id]; m != nil {
		m.Skew(ahead)
	}
}

// mayReset says that the fabric must follow TCP connections from their start. An endless
// cluster takes faults that its spec does not list.
func mayReset(spec trial.Spec) bool {
	return spec.Setup.Endless || slices.ContainsFunc(spec.Faults, func(f fault.Fault) bool { return f.Action == node.FaultReset })
}

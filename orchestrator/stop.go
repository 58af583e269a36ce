package orchestrator

import (
	"time"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/node"
)

// A stopping node has been asked to end, and its timer kills what is then left of it.
type stopping struct {
	*member
	timer *time.Timer
}

// Stop kills a state machine, which has no way to shut down.
func (d *driver) Stop(id node.ID) {
	m := d.nodes[id]
	if m == nil || d.roles.Of(id).Runtime.UsesTransport() {
		d.Kill(id, false)
		return
	}
	m.killed, d.nodes[id] = true, nil
	m.Stop()
	m.Resume()
	d.stopping[id] = stopping{m, time.AfterFunc(fault.StopGrace, m.Kill)}
}

// cutStopShort kills a node that is still stopping.
func (c *Cluster) cutStopShort(id node.ID) {
	s, found := c.stopping[id]
	if found {
		s.timer.Stop()
		s.Kill()
		delete(c.stopping, id)
	}
}

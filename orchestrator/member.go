package orchestrator

import (
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/orchestrator/internal/launch"
	"github.com/lossybench/lossybench/orchestrator/internal/supervisor"
)

// A member is one incarnation of a node.
type member struct {
	launch.Handle
	id          node.ID
	incarnation int

	pendingReplies int
	startedAt      time.Duration
	estimates      []control.Estimate
	paused         bool
	// killed says that its death was ordered.
	killed bool
	exited bool
	counts control.Counts
	// cpu holds its totals at the start and at the end of the judged span.
	cpu [2]*supervisor.CPUTimes
	// waited is its total wait for a core at the last sample.
	waited time.Duration
}

func (m *member) ask(frame control.Frame) {
	m.pendingReplies++
	m.Send(frame)
}

// watch hands a node's device to the fabric and its frames to the cluster,
// and at last reaps it.
func (c *Cluster) watch(m *member) {
	device, err := m.Connect()
	if err == nil {
		err = c.fabric.Attach(int(m.id), device)
	}
	for err == nil {
		var frame control.Frame
		if frame, err = m.Receive(); err == nil {
			c.post(event{member: m, frame: frame})
		}
	}
	c.post(event{member: m, exit: m.Wait(err)})
}

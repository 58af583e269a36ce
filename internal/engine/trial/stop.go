package trial

import (
	"time"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/node"
)

// Stopping says that a program which ends the trial has been stopped, and may still print its results.
func (b *Testbed) Stopping() bool { return b.nextGraceEnd() != fault.Never }

func (b *Testbed) nextGraceEnd() time.Duration {
	next := fault.Never
	for _, end := range b.stopping {
		if end > b.Now() {
			next = min(next, end)
		}
	}
	return next
}

func (b *Testbed) noteStop(happened node.Fault) {
	for _, id := range happened.Nodes {
		switch {
		case happened.Action == node.FaultRestart:
			delete(b.stopping, id)
			delete(b.exited, id)
		case happened.Action == node.FaultStop && b.roles.Of(id).EndsTrial && !b.exited[id]:
			b.stopping[id] = happened.At + fault.StopGrace
		}
	}
}

func (b *Testbed) noteExit(o node.Observation) {
	if b.roles.Of(o.Node).EndsTrial && o.Incarnation == b.Incarnation(o.Node) && program.EventOf(o).Kind == program.Exit {
		b.exited[o.Node] = true
		delete(b.stopping, o.Node)
	}
}

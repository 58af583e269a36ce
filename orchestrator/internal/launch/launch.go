// Package launch is how a node is started, killed and paused.
package launch

import (
	"time"

	"github.com/lossybench/lossybench/internal/network/fabric"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/orchestrator/internal/supervisor"
)

// A Launcher starts the nodes of a backend.
type Launcher interface {
	// Launch starts one incarnation of a node. Several goroutines may call it at once.
	Launch(control.Attach) (Handle, error)
}

// A Handle is one incarnation of a node. One goroutine calls Connect, Receive and
// Wait, in that order, and another calls the rest.
type Handle interface {
	// Connect waits for the device that joins the node to the fabric.
	Connect() (fabric.Device, error)
	// Receive returns the node's next frame, or an error once it has ended.
	Receive() (control.Frame, error)
	// Wait ends the node and frees what it held. It returns why the node died,
	// given the error that ended Connect or Receive.
	Wait(cause error) error

	// Send ends a node that takes no more, so that the failure shows as its death.
	Send(control.Frame)
	Pause()
	Resume()
	// Stop asks the node's own code to end. The node itself lasts until Kill, which any goroutine may call.
	Stop()
	Kill()
	// Skew puts the wall clock of a virtual machine ahead. No other node has one of its own.
	Skew(ahead time.Duration)
	// Dismiss tells an idle node to complete its files and end.
	Dismiss()
	// CPUTimes returns nil where the system does not say.
	CPUTimes() *supervisor.CPUTimes
}

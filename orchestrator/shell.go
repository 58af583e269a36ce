package orchestrator

import (
	"errors"
	"fmt"
	"os"

	"github.com/lossybench/lossybench/internal/base/session"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/orchestrator/internal/launch"
)

// hasShells says that users may run commands on the nodes, which then all need what programs get.
func (c *Cluster) hasShells() bool { return c.shape.Console != nil && c.config.Backend.HasLinuxStack() }

func (c *Cluster) attachShells(order *control.Attach) {
	order.Shells, order.Program = true, c.describeProgram(*order)
	order.Program.Environment = append(order.Program.Environment, fmt.Sprint(session.ClusterVariable, "=", os.Getpid()))
}

// OpenShell implements [trial.ShellDriver].
func (d *driver) OpenShell(id node.ID, conn *os.File) error {
	door, hasDoor := d.nodes[id].Handle.(launch.Door)
	if !hasDoor || !d.hasShells() {
		return errors.New("a shell needs the kernel backend, since any other would leave it on the host's real network; see lossybench doctor")
	}
	return door.OpenShell(conn)
}

package launch

import "golang.org/x/sys/unix"

// lowerPriority keeps busy nodes from starving the fabric.
func lowerPriority() error { return unix.Setpriority(unix.PRIO_PROCESS, 0, 19) }

// takeName has nothing to do: a node starts from the program's own path.
func takeName() {}

// isolateNames has nothing to do: no node has shells here.
func isolateNames(*unix.SysProcAttr) {}

// Package backend says what each way of running nodes offers. Other packages ask
// a backend what it can do, and never which one it is.
package backend

// A Backend is a value of --network.
type Backend string

// The backends.
const (
	// Auto stands for Kernel where that works, and otherwise for Userspace.
	Auto      Backend = "auto"
	Kernel    Backend = "kernel"
	Userspace Backend = "userspace"
	Virtual   Backend = "virtual"
	Sim       Backend = "sim"
)

// Names lists what --network takes.
func Names() []string {
	return []string{string(Auto), string(Kernel), string(Userspace), string(Virtual), string(Sim)}
}

// HasPackets says that nodes use a real transport, whose packets cross the fabric.
func (b Backend) HasPackets() bool { return b != Sim }

// InRealTime says that each node is a process, so that the host's speed can affect a trial.
func (b Backend) InRealTime() bool { return b != Sim && b != Virtual }

// InVirtualTime says that all nodes share a process and a clock, which stands still while they compute.
func (b Backend) InVirtualTime() bool { return b == Virtual }

// HasLinuxStack says that each node has Linux's TCP/IP stack, in a namespace of its own.
// The other backends with packets have gVisor's.
func (b Backend) HasLinuxStack() bool { return b == Kernel || b == Auto }

// ResetsAfterKill says that a node's stack outlives it, and tells its TCP peers.
func (b Backend) ResetsAfterKill() bool { return b.HasLinuxStack() || b == Virtual }

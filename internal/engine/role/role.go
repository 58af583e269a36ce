// Package role says what each node of a trial runs, and which backends can run it.
package role

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/node"
)

// A Runtime is a way for a node to run its code.
type Runtime string

// The runtimes.
const (
	// StateMachine runs a [node.Protocol] over a transport.
	StateMachine Runtime = "state machine"
	// Sockets runs [node.Workload.Run].
	Sockets Runtime = "Go code with its own sockets"
	// Lines runs a state machine that exchanges lines with a program, such as a Maelstrom node.
	Lines Runtime = "JSON lines"
	// Program runs any command.
	Program Runtime = "program"
)

// RuntimeOf says how a workload's own code runs. It is Program for one that has none.
func RuntimeOf(w node.Workload) Runtime {
	switch {
	case w.Run != nil:
		return Sockets
	case w.New != nil:
		return StateMachine
	}
	return Program
}

// CheckWorkload refuses a registered workload that does not have exactly one runtime, and a checker.
func CheckWorkload(w node.Workload) error {
	switch {
	case RuntimeOf(w) == Program || w.Check == nil:
		return fmt.Errorf("workload %q needs both New and Check, or Run and Check", w.Name)
	case w.Run != nil && (w.New != nil || w.Messages != nil):
		return fmt.Errorf("workload %q has Run, so it can have neither New nor Messages", w.Name)
	}
	return nil
}

// UsesTransport says that lossybench carries the node's messages, and counts them.
func (r Runtime) UsesTransport() bool { return r == StateMachine || r == Lines }

// StartsProcesses says that the node has children, which its faults must reach too.
func (r Runtime) StartsProcesses() bool { return r == Lines || r == Program }

// A Role is some nodes that run the same code.
type Role struct {
	Name    string
	Runtime Runtime
	// Count is the number of nodes. Zero takes it from --nodes.
	Count int
	// Spared says that no fault can name the nodes, or cut them off.
	Spared bool
	// Command is empty unless the runtime is Program.
	Command
}

// A Layout lists the roles of a trial, in the order of their nodes.
type Layout []Role

// OfWorkload lays out the nodes that run a workload's own code.
func OfWorkload(w node.Workload, plan node.Plan) Layout {
	own := Role{Runtime: RuntimeOf(w), Count: plan.Processes - plan.Spared}
	if own.Runtime == Program {
		return nil
	}
	spared := Role{Runtime: own.Runtime, Count: plan.Spared, Spared: true}
	if plan.Subprocesses {
		own.Runtime = Lines
	}
	if spared.Count == 0 {
		return Layout{own}
	}
	return Layout{own, spared}
}

// Scales says that --nodes sets the size of some role.
func (l Layout) Scales() bool {
	return slices.ContainsFunc(l, func(r Role) bool { return r.Count == 0 })
}

// Sized returns a copy in which every role has its count, as the methods below need.
func (l Layout) Sized(nodes int) Layout {
	sized := slices.Clone(l)
	for i, r := range l {
		sized[i].Count = cmp.Or(r.Count, nodes)
	}
	return sized
}

// Processes is the number of nodes.
func (l Layout) Processes() (n int) {
	for _, r := range l {
		n += r.Count
	}
	return n
}

// Of returns the role of one of the layout's nodes.
func (l Layout) Of(id node.ID) *Role {
	for i := range l {
		id -= node.ID(l[i].Count)
		if id <= 0 {
			return &l[i]
		}
	}
	return nil
}

// Nodes lists those whose role passes a test.
func (l Layout) Nodes(keep func(Role) bool) (ids []node.ID) {
	first := node.ID(1)
	for _, r := range l {
		if keep(r) {
			for i := range r.Count {
				ids = append(ids, first+node.ID(i))
			}
		}
		first += node.ID(r.Count)
	}
	return ids
}

// Programs lists the nodes that run a command alone.
func (l Layout) Programs() []node.ID {
	return l.Nodes(func(r Role) bool { return r.Runtime == Program })
}

// Members lists the nodes of each role that has a name.
func (l Layout) Members() map[string][]node.ID {
	members := map[string][]node.ID{}
	for _, named := range l {
		if named.Name != "" && members[named.Name] == nil {
			members[named.Name] = l.Nodes(func(r Role) bool { return r.Name == named.Name })
		}
	}
	return members
}

// OnlyStateMachines says that nothing is left running when a trial ends, so
// that its nodes can serve another.
func (l Layout) OnlyStateMachines() bool {
	return !slices.ContainsFunc(l, func(r Role) bool { return r.Runtime != StateMachine })
}

// StartProcesses says that some node runs a program of the user's.
func (l Layout) StartProcesses() bool {
	return slices.ContainsFunc(l, func(r Role) bool { return r.Runtime.StartsProcesses() })
}

// CheckBackend says why a backend cannot run the roles, or cannot pause them.
func (l Layout) CheckBackend(b backend.Backend, pauses bool) error {
	for _, r := range l {
		switch {
		case r.Runtime.StartsProcesses() && b.InVirtualTime():
			if err := machine.CheckVirtual(); err != nil {
				return err
			}
		case r.Runtime == Program && !b.HasLinuxStack():
			return errors.New("programs need --network kernel or virtual, since any other would leave them on the host's real network")
		case r.Runtime == Lines && !b.HasPackets():
			return errors.New("its nodes are separate programs, and the simulator runs only state machines; use --network virtual")
		case r.Runtime == Sockets && !b.HasPackets():
			return errors.New("it uses sockets and goroutines, and the simulator runs only state machines; use --network virtual")
		case r.Runtime == Sockets && pauses && !b.InRealTime():
			return errors.New("it cannot pause a node that has its own goroutines, since their timers would keep firing: use --network auto, or a partition")
		}
	}
	return nil
}

// HasOwnWallClock says that the role's nodes ask their kernel for the date, which a virtual one can change.
func (r Role) HasOwnWallClock() bool { return r.Runtime == Program }

// SpeaksLines says that lossybench exchanges JSON lines with the role's commands.
func (r Role) SpeaksLines() bool { return r.Runtime == Lines || r.Serves != "" }

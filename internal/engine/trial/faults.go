package trial

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/node"
)

// ReadFault reads a line for [fault.Timeline.Do], and refuses what the spec's nodes cannot do on a backend.
func (s Spec) ReadFault(line string, b backend.Backend) (fault.Fault, error) {
	f, err := fault.ParseNow(line)
	if err != nil {
		return f, err
	}
	if err := s.SetFaults([]fault.Fault{f}); err != nil {
		return f, err
	}
	f = s.Faults[0]
	if err := fault.ValidateAlone(f, int(slices.Max(s.faultTargets())), s.Workload.Roles); err != nil {
		return f, err
	}
	return f, cmp.Or(fault.CheckTraces(s.Faults, s.Network), s.CheckBackend(b))
}

// SetFaults finds the roles and the routers that a schedule names. The spec must have its network.
func (s *Spec) SetFaults(schedule []fault.Fault) (err error) {
	s.Faults, err = fault.WithRouters(fault.WithGroups(schedule, s.Roles().Members()), s.Network.Graph, s.Workload.Roles)
	return err
}

func (s Spec) faultTargets() []node.ID {
	return s.Roles().Nodes(func(r role.Role) bool { return !r.Spared })
}

// checkFault refuses a fault that would have no effect on some node that it may hit.
func (s Spec) checkFault(f fault.Fault, b backend.Backend) error {
	roles := s.Roles()
	mayHit := func(target fault.Target, test func(*role.Role) bool) bool {
		return slices.ContainsFunc(target.Candidates(s.faultTargets()), func(id node.ID) bool {
			return roles.Of(id) != nil && test(roles.Of(id))
		})
	}
	var err error
	switch {
	case f.Action == node.FaultSkew && mayHit(f.Targets[0], func(r *role.Role) bool { return !r.HasOwnWallClock() }):
		err = errors.New("only a program has a wall clock of its own: a state machine has none, and other nodes read the host's")
	case f.Action == node.FaultSkew && b.InRealTime():
		err = errors.New("in real time, all programs read the host's wall clock, which Linux cannot move for one of them: use --network virtual")
	case f.Action == node.FaultStop && mayHit(f.Targets[0], (*role.Role).SpeaksLines):
		err = errors.New("it may hit a node that speaks JSON lines, whose messages end at once with its node: use kill, or name other nodes")
	case f.Action == node.FaultReset && s.WithoutTCP != "" && mayHit(f.Targets[0], usesTransport) && mayHit(f.Targets[1], usesTransport):
		err = fmt.Errorf("a reset ends TCP connections, and the transport %s has none", s.WithoutTCP)
	case f.Port != 0 && mayHit(f.Targets[0], usesTransport) && mayHit(f.Targets[1], usesTransport):
		err = errors.New("lossybench carries the messages of these nodes, so they have no ports of their own: leave the port out")
	}
	if err != nil {
		return fmt.Errorf("fault %q: %w", f.Text, err)
	}
	return nil
}

func usesTransport(r *role.Role) bool { return r.Runtime.UsesTransport() }

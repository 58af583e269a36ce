package trial

import (
	"errors"
	"slices"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/engine/fault"
)

// UsesECN says that some queue may mark packets, from the start or after a fault.
func (s Spec) UsesECN() bool {
	return s.Network.MarksPackets(s.Plan.Processes) || slices.ContainsFunc(s.Faults, func(f fault.Fault) bool { return f.Change().ECN })
}

// checkECN refuses a backend whose packets would all be dropped as if ecn were off.
func (s Spec) checkECN(b backend.Backend) error {
	if b.HasLinuxStack() || !s.UsesECN() {
		return nil
	}
	return errors.New("ecn needs --network kernel, since only Linux's stack answers a mark")
}

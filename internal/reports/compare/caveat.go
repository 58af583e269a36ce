package compare

import (
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

const hadHostBound = "had host-bound trials, which measure this machine more than the network"

// caveat adds one that holds of either side, if it does.
func (f *Finding) caveat(ofBase, ofOther bool, text string) {
	if ofBase || ofOther {
		f.Caveats = append(f.Caveats, f.whichSides(ofBase, ofOther)+" "+text)
	}
}

func (f Finding) whichSides(base, other bool) string {
	switch {
	case base && other:
		return "both"
	case base:
		return f.Base.Name
	default:
		return f.Other.Name
	}
}

func (f *Finding) addCaveats(base, other *summary.Cell) {
	f.caveat(base.HostBound > 0, other.HostBound > 0, hadHostBound)
	f.caveat(base.Saturated > 0, other.Saturated > 0, "had saturated trials, whose latency grows with their length")
	f.caveat(base.Timeouts > 0, other.Timeouts > 0, "had timeouts, which "+fateOfTimeouts(f.described, base, other))
	f.caveat(base.Undelivered > 0, other.Undelivered > 0, "left messages undelivered, which rank slowest")
	f.caveat(base.Violations+base.Errors > 0, other.Violations+other.Errors > 0, "had violations or errors, which are left out")
	f.caveat(lacksInSomeTrials(f.described, base), lacksInSomeTrials(f.described, other), "had trials that ended ok without this metric, which are left out")
	if base.Network != other.Network {
		f.Caveats = append(f.Caveats, "the backends differ: "+base.Network+" and "+other.Network)
	}
	f.caveat(recoversOnGVisor(base), recoversOnGVisor(other),
		"recovered from loss with gVisor's TCP as an earlier release had it, which was slower than Linux's (measure again)")
	a, b := granted(base).PacketSize, granted(other).PacketSize
	if base.Link.MTU == other.Link.MTU && min(a, b) > 0 && float64(max(a, b)) > alikeSizes*float64(min(a, b)) {
		f.Caveats = append(f.Caveats, fmt.Sprintf("the packet sizes differ, and loss is drawn for each packet: %s sends up to %d bytes and %s up to %d",
			f.Base.Name, a, f.Other.Name, b))
	}
	if m := f.described; base.CountsFromRepair(m) || other.CountsFromRepair(m) {
		f.Caveats = append(f.Caveats, "this time starts when the last fault ends, so it leaves out the time that the fault lasted (compare the outage)")
	}
}

// lacksInSomeTrials matters because such trials may be the worst, as when no program took over a role.
func lacksInSomeTrials(m summary.Metric, c *summary.Cell) bool {
	return m.IsMedian() && c.Has(m) && slices.ContainsFunc(c.Trials, func(t *reports.Trial) bool {
		_, has := m.Of(t)
		return !has && t.Status == reports.StatusOK
	})
}

func fateOfTimeouts(m summary.Metric, base, other *summary.Cell) string {
	switch {
	case m.RanksTimeouts():
		return "rank worst"
	case m.IsOwn() && (base.HasPartialFigures() || other.HasPartialFigures()):
		return "count with the figure that they had reached"
	default:
		return "this metric does not rank"
	}
}

// recoversOnGVisor says that a cell repaired a loss with gVisor's own sender. The releases
// that used it recorded no initial window.
func recoversOnGVisor(c *summary.Cell) bool {
	return !backend.Backend(c.Network).HasLinuxStack() && overTCP(c) && slices.ContainsFunc(c.Trials, func(t *reports.Trial) bool {
		return t.Retransmits > 0 && t.Transports != nil && t.Transports.TCPInitialWindow == 0
	})
}

// alikeSizes lets QUIC's 1,480 bytes pass for TCP's 1,500 at the default MTU.
const alikeSizes = 1.05

package compare

import (
	"slices"
	"strings"

	"github.com/lossybench/lossybench/reports/internal/summary"
)

const hadHostBound = "had host-bound trials, which measure this machine more than the network"

// caveat adds one that holds of either side, if it does.
func (f *Finding) caveat(ofBase, ofOther bool, text string) {
	switch {
	case ofBase && ofOther:
		f.Caveats = append(f.Caveats, "both "+text)
	case ofBase:
		f.Caveats = append(f.Caveats, f.Base.Name+" "+text)
	case ofOther:
		f.Caveats = append(f.Caveats, f.Other.Name+" "+text)
	}
}

func (f *Finding) addCaveats(base, other *summary.Cell) {
	f.caveat(base.HostBound > 0, other.HostBound > 0, hadHostBound)
	f.caveat(base.Saturated > 0, other.Saturated > 0, "had saturated trials, whose latency grows with their length")
	f.caveat(base.Timeouts > 0, other.Timeouts > 0, "had timeouts, which rank worst")
	f.caveat(base.Undelivered > 0, other.Undelivered > 0, "left messages undelivered, which rank slowest")
	f.caveat(base.Violations+base.Errors > 0, other.Violations+other.Errors > 0, "had violations or errors, which are left out")
	if base.Network != other.Network {
		f.Caveats = append(f.Caveats, "the backends differ: "+base.Network+" and "+other.Network)
	}
	if (base.Transport == "quic") != (other.Transport == "quic") && (resetsPeers(base) || resetsPeers(other)) {
		f.Caveats = append(f.Caveats, "after a kill, TCP's reset tells peers at once while QUIC must time out (crash treats both alike)")
	}
}

// resetsPeers says that a killed node's kernel answers for it. A userspace
// stack dies with its process.
func resetsPeers(c *summary.Cell) bool {
	return c.Network == "kernel" && slices.ContainsFunc(c.Schedule, func(fault string) bool {
		return slices.Contains(strings.Fields(strings.ToLower(fault)), "kill")
	})
}

// deciding names the transport parameters of two cells whose transports differ.
func deciding(base, other *summary.Cell) []string {
	if base.Transport == other.Transport {
		return nil
	}
	var names []string
	for _, s := range slices.Concat(base.Settings, other.Settings) {
		if s.Kind == summary.OfTransport && !slices.Contains(names, s.String()) {
			names = append(names, s.String())
		}
	}
	return names
}

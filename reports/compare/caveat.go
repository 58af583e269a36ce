package compare

import (
	"slices"
	"strings"

	"github.com/lossybench/lossybench/reports/internal/summary"
)

func caveats(baseName string, base *summary.Cell, otherName string, other *summary.Cell) []string {
	var all []string
	note := func(ofBase, ofOther bool, text string) {
		switch {
		case ofBase && ofOther:
			all = append(all, "both "+text)
		case ofBase:
			all = append(all, baseName+" "+text)
		case ofOther:
			all = append(all, otherName+" "+text)
		}
	}
	note(base.HostBound > 0, other.HostBound > 0, "had host-bound trials, which measure this machine more than the network")
	note(base.Saturated > 0, other.Saturated > 0, "had saturated trials, whose latency grows with their length")
	note(base.Timeouts > 0, other.Timeouts > 0, "had timeouts, which rank worst")
	note(base.Undelivered > 0, other.Undelivered > 0, "left messages undelivered, which rank slowest")
	note(base.Violations+base.Errors > 0, other.Violations+other.Errors > 0, "had violations or errors, which are left out")
	if base.Network != other.Network {
		all = append(all, "the backends differ: "+base.Network+" and "+other.Network)
	}
	if (base.Transport == "quic") != (other.Transport == "quic") && (resetsPeers(base) || resetsPeers(other)) {
		all = append(all, "after a kill, TCP's reset tells peers at once while QUIC must time out (crash treats both alike)")
	}
	return all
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

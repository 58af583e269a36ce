package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
	"github.com/lossybench/lossybench/internal/transport"
)

const (
	// packetPayload is about what a packet carries at the usual MTU, and packetHeaders what it adds.
	packetPayload, packetHeaders = 1440, 60
)

// decidingSettings names what could turn a finding between TCP and QUIC, and
// is no property of either protocol. It leaves out what the trials never met.
func decidingSettings(base, other *summary.Cell) (settings []string) {
	tcp, quic := base, other
	if base.Transport == "quic" {
		tcp, quic = other, base
	}
	if !overTCP(tcp) || quic.Transport != "quic" {
		return nil
	}
	param := func(c *summary.Cell, name, why string) {
		if value, ok := c.Params[name]; ok {
			settings = append(settings, fmt.Sprintf("%s=%s (%s)", name, value, why))
		}
	}
	tcpWindow := cmp.Or(granted(tcp).TCPInitialWindow, sockopt.DefaultInitialWindow)
	quicWindow := cmp.Or(granted(quic).QUICInitialWindow, transport.QUICInitialWindow)
	fillsWindow := max(packetsInFlight(tcp), packetsInFlight(quic)) > float64(min(tcpWindow, quicWindow))
	if fillsWindow && tcpWindow != quicWindow {
		settings = append(settings, fmt.Sprintf("tcp-initial-window=%d (QUIC starts with %d packets)", tcpWindow, quicWindow))
	}
	if repairsLoss(tcp) {
		param(tcp, "tcp-rto-min", "QUIC's retransmission timer has no such minimum")
	}
	if fillsWindow && repairsLoss(tcp) {
		param(tcp, "tcp-congestion", "QUIC uses Reno")
	}
	hasGroups := slices.ContainsFunc(quic.Trials, func(t *reports.Trial) bool { return t.Groups != nil })
	if (hasGroups || quic.Params["quic-streams"] != "single") && repairsLoss(quic) {
		param(quic, "quic-streams", "a loss blocks only its own stream")
	}
	if resetsPeers(tcp) {
		settings = append(settings, "the reset after kill (it tells TCP's peers at once, while QUIC's must time out; crash is silent on both)")
	}
	return settings
}

func overTCP(c *summary.Cell) bool { return transport.Settings{Name: c.Transport}.OverTCP() }

// granted is what a cell's transport really got, or zero if no trial says.
func granted(c *summary.Cell) reports.TransportSettings {
	i := slices.IndexFunc(c.Trials, func(t *reports.Trial) bool { return t.Transports != nil })
	if i < 0 {
		return reports.TransportSettings{}
	}
	return *c.Trials[i].Transports
}

// packetsInFlight estimates the most that a link carried in a round trip, on average over a trial.
func packetsInFlight(c *summary.Cell) (most float64) {
	payload := packetPayload
	if size := granted(c).PacketSize; size > packetHeaders {
		payload = size - packetHeaders
	}
	for _, t := range c.Trials {
		roundTrip := 2 * c.Link.Delay
		if t.RoundTrip != nil {
			roundTrip = max(roundTrip, t.RoundTrip.Link)
		}
		// The fewest links that can join the nodes carry the most each.
		packets := float64(t.Bytes) / float64(payload*max(c.Nodes-1, 1))
		if t.Elapsed > roundTrip {
			packets *= float64(roundTrip) / float64(t.Elapsed)
		}
		most = max(most, packets)
	}
	return most
}

// repairsLoss leaves out packets for a peer that never comes back.
func repairsLoss(c *summary.Cell) bool {
	packets := c.Packets()
	return packets.Lost+packets.QueueDrops+packets.HostDrops > 0 || packets.FaultDrops > 0 && c.HasFault("for", "heal", "restart")
}

// resetsPeers says that a killed node's kernel answers for it. A userspace
// stack dies with its process.
func resetsPeers(c *summary.Cell) bool {
	return backend.Backend(c.Network).ResetsAfterKill() && c.HasFault("kill")
}

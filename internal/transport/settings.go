package transport

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/node"
)

// Settings choose a transport, and what decides a comparison with another.
// A zero field leaves the stack's default.
type Settings struct {
	Name          string
	TCPCongestion string
	TCPRTOMin     time.Duration
	// TCPInitialWindow is the first congestion window, in packets.
	TCPInitialWindow int
	QUICStreams      string
}

// A kind is all that a transport declares.
type kind struct {
	name, summary string
	encrypted     bool
	base          base
	// room is nil for a reliable transport. Otherwise it gives the largest frame that a datagram holds.
	room   func(mtu int) int
	params func() []node.Param
	listen func(Config, timeouts) (carrier, error)
	cost   cost
}

// A base is the protocol whose connections and timers a transport has.
type base uint8

const (
	overUDP base = iota + 1
	overTCP
	overQUIC
)

// A cost is what one connection needs, as measured and rounded up.
type cost struct {
	// Bytes is the memory of both ends as processes, with the kernel's part, and
	// VirtualBytes is that in virtual time.
	Bytes, VirtualBytes int64
	// Setup is the CPU time of connecting.
	Setup time.Duration
}

// Cost is zero for settings that name no transport.
func (s Settings) Cost() cost { return s.kind().cost } //nolint:revive // Only estimates read it, so it needs no public name.

func kinds() []kind {
	quicCost := cost{384 << 10, 200 << 10, 2 * time.Millisecond}
	return []kind{{
		name: "tcp", summary: "delivers messages once and in order",
		base: overTCP, params: tcpParams, listen: listenTCP, cost: cost{64 << 10, 48 << 10, 200 * time.Microsecond},
	}, {
		name: "tls", summary: "delivers messages once and in order, encrypted over TCP", encrypted: true,
		base: overTCP, params: tcpParams, listen: listenTLS, cost: cost{192 << 10, 128 << 10, time.Millisecond},
	}, {
		name: "quic", summary: "delivers messages once, encrypted on QUIC streams", encrypted: true,
		base: overQUIC, params: quicParams, listen: listenQUIC, cost: quicCost,
	}, {
		name: "udp", summary: "sends each message as one datagram, which may be lost, repeated or overtaken",
		base: overUDP, room: udpRoom, params: noParams, listen: listenUDP, cost: cost{8 << 10, 8 << 10, 100 * time.Microsecond},
	}, {
		name: "quic-datagram", summary: "sends each message as an encrypted datagram, under QUIC's congestion control", encrypted: true,
		base: overQUIC, room: quicDatagramRoom, params: noParams, listen: listenQUIC, cost: quicCost,
	}}
}

// kind is zero for settings that name no transport.
func (s Settings) kind() kind {
	for _, k := range kinds() {
		if k.name == s.Name {
			return k
		}
	}
	return kind{}
}

// OverTCP says that the transport has TCP's connections and timers.
func (s Settings) OverTCP() bool { return s.kind().base == overTCP }

// OverQUIC says that it has QUIC's.
func (s Settings) OverQUIC() bool { return s.kind().base == overQUIC }

// Connectionless says that it has no timers, and so no estimate of the round trip.
func (s Settings) Connectionless() bool { return s.kind().base == overUDP }

// Summary is one line that follows the transport's name.
func (s Settings) Summary() string { return s.kind().summary }

// datagramHeader is the most that the event loop puts before a message: a tag, a kind and two varints.
const datagramHeader = 20

// Delivery says what the transport may do to messages, on a network with that MTU.
// It leaves out the patience, which depends on the network's delay.
func (s Settings) Delivery(mtu int) node.Delivery {
	if s.kind().room != nil {
		return node.Delivery{Unordered: true, Lossy: true, MaxMessage: s.maxDatagram(mtu) - datagramHeader}
	}
	return node.Delivery{Unordered: s.branching() == pipePerFrame}
}

// Ordered says that the transport loses nothing and keeps each stream in order, so that it suits every workload.
func (s Settings) Ordered() bool { return !s.Delivery(defaultMTU).Unordered }

// maxDatagram is the most data that a frame holds, or 0 on a reliable transport.
func (s Settings) maxDatagram(mtu int) int {
	room := s.kind().room
	if room == nil {
		return 0
	}
	return room(mtu) - frameHeaderSize
}

func (s Settings) branching() branching {
	switch {
	case !s.OverQUIC():
		return onePipe
	case s.kind().room != nil:
		return datagramPerMessage
	case s.QUICStreams == streamsByGroup:
		return pipePerStream
	case s.QUICStreams == streamsByMessage:
		return pipePerFrame
	}
	return onePipe
}

func kindNamed(name string) (kind, error) {
	k := Settings{Name: name}.kind()
	if k.name == "" {
		return k, suggest.Unknown("transport", name, Names())
	}
	return k, nil
}

// Names lists the transports.
func Names() []string {
	var names []string
	for _, k := range kinds() {
		names = append(names, k.name)
	}
	return names
}

// Params lists the parameters of a transport. An unknown one has none.
func Params(name string) []node.Param {
	k, err := kindNamed(name)
	if err != nil {
		return nil
	}
	return k.params()
}

// Configure parses a transport's parameters, and fills in the defaults.
func Configure(name string, params map[string]string) (Settings, error) {
	k, err := kindNamed(name)
	if err != nil {
		return Settings{}, err
	}
	values, err := node.ResolveParams(k.params(), params)
	if err != nil {
		return Settings{}, fmt.Errorf("%s: %w", name, err)
	}
	settings := Settings{
		Name: name, TCPCongestion: values.String(paramCongestion), TCPRTOMin: values.Duration(paramRTOMin),
		TCPInitialWindow: values.Int(paramInitialWindow), QUICStreams: values.String(paramStreams),
	}
	// Not every stack has these options, so a default must not set them.
	if settings.TCPRTOMin == sockopt.DefaultRTOFloor {
		settings.TCPRTOMin = 0
	}
	if settings.TCPInitialWindow == sockopt.DefaultInitialWindow {
		settings.TCPInitialWindow = 0
	}
	return settings, nil
}

// Check refuses settings that a backend cannot honour on this machine.
func (s Settings) Check(b backend.Backend) error {
	switch {
	case s.TCPOptions() == TCPOptions{}:
		return nil
	case b.HasLinuxStack():
		return sockopt.CheckTCP(s.TCPOptions().ofSocket())
	case !slices.Contains([]string{"", "reno", "cubic"}, s.TCPCongestion):
		return fmt.Errorf("tcp-congestion %q is not in the %s stack, which has reno and cubic", s.TCPCongestion, b)
	}
	return nil
}

// Encrypted says that the transport needs [Credentials].
func (s Settings) Encrypted() bool { return s.kind().encrypted }

// TCPOptions are the settings that a [Stack] applies.
func (s Settings) TCPOptions() TCPOptions {
	return TCPOptions{Congestion: s.TCPCongestion, RTOMin: s.TCPRTOMin, InitialWindow: s.TCPInitialWindow}
}

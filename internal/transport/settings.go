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

type kind struct {
	name      string
	encrypted bool
	params    func() []node.Param
	listen    func(Config, timeouts) (carrier, error)
	cost      cost
}

// A cost is what one connection needs, as measured and rounded up.
type cost struct {
	// Bytes is the memory of both ends as processes, with the kernel's part, and
	// VirtualBytes is that in virtual time.
	Bytes, VirtualBytes int64
	// Setup is the CPU time of connecting.
	Setup time.Duration
}

// Cost is zero for settings that name no transport.
func (s Settings) Cost() cost { //nolint:revive // Only estimates read it, so it needs no public name.
	k, _ := kindNamed(s.Name)
	return k.cost
}

func kinds() []kind {
	return []kind{
		{"tcp", false, tcpParams, listenTCP, cost{64 << 10, 48 << 10, 200 * time.Microsecond}},
		{"tls", true, tcpParams, listenTLS, cost{192 << 10, 128 << 10, time.Millisecond}},
		{"quic", true, quicParams, listenQUIC, cost{384 << 10, 200 << 10, 2 * time.Millisecond}},
	}
}

func kindNamed(name string) (kind, error) {
	for _, k := range kinds() {
		if k.name == name {
			return k, nil
		}
	}
	return kind{}, suggest.Unknown("transport", name, Names())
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
func (s Settings) Encrypted() bool {
	k, _ := kindNamed(s.Name)
	return k.encrypted
}

// TCPOptions are the settings that a [Stack] applies.
func (s Settings) TCPOptions() TCPOptions {
	return TCPOptions{Congestion: s.TCPCongestion, RTOMin: s.TCPRTOMin, InitialWindow: s.TCPInitialWindow}
}

package transport

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/base/param"
	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/base/units"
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

// A Param is a key that --set can give a transport.
type Param struct {
	Name, Help, Default string
	// Parse checks a value and returns its one spelling.
	Parse func(string) (string, error)

	apply func(s *Settings, value string)
}

// The values of quic-streams.
const (
	streamsSingle  = "single"
	streamsByGroup = "group"
)

// maxInitialWindow fits the 64 KiB that a Linux receiver allows at first.
const maxInitialWindow = 40

type kind struct {
	name      string
	encrypted bool
	params    func() []Param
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
func Params(name string) []Param {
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
	var declared []param.Declaration
	for _, p := range k.params() {
		declared = append(declared, param.Declaration{Name: p.Name, Default: p.Default, Parse: p.Parse})
	}
	resolved, err := param.Resolve(declared, param.Inputs(params))
	if err != nil {
		return Settings{}, fmt.Errorf("%s: %w", name, err)
	}
	settings := Settings{Name: name}
	for _, p := range k.params() {
		p.apply(&settings, resolved.Values[p.Name])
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

func tcpParams() []Param {
	return []Param{{
		Name:    "tcp-congestion",
		Help:    "TCP's congestion control, such as reno, cubic or bbr; QUIC always uses Reno",
		Default: "reno",
		Parse:   parseCongestion,
		apply:   func(s *Settings, value string) { s.TCPCongestion = value },
	}, {
		Name:    "tcp-rto-min",
		Help:    "TCP's minimum retransmission timeout",
		Default: sockopt.DefaultRTOFloor.String(),
		Parse:   parseRTOMin,
		apply: func(s *Settings, value string) {
			// Not every stack has the option, so the default must not set it.
			if floor, _ := time.ParseDuration(value); floor != sockopt.DefaultRTOFloor {
				s.TCPRTOMin = floor
			}
		},
	}, {
		Name:    "tcp-initial-window",
		Help:    "the packets that TCP may send before the first is acknowledged; QUIC always starts with " + strconv.Itoa(quicInitialWindow),
		Default: strconv.Itoa(sockopt.DefaultInitialWindow),
		Parse:   parseInitialWindow,
		apply: func(s *Settings, value string) {
			packets, _ := strconv.Atoi(value)
			if packets != sockopt.DefaultInitialWindow {
				s.TCPInitialWindow = packets
			}
		},
	}}
}

func quicParams() []Param {
	return []Param{{
		Name:    "quic-streams",
		Help:    "single uses one QUIC stream per link, like TCP; group uses one stream per group of messages",
		Default: streamsSingle,
		Parse:   parseStreams,
		apply:   func(s *Settings, value string) { s.QUICStreams = value },
	}}
}

func parseCongestion(value string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(value))
	if !regexp.MustCompile(`^[a-z][a-z0-9_]{0,14}$`).MatchString(name) {
		return "", fmt.Errorf("%q is not the name of a congestion control, such as reno or cubic", value)
	}
	return name, nil
}

func parseRTOMin(value string) (string, error) {
	floor, err := units.ParseDuration(value)
	if err != nil {
		return "", err
	}
	if floor < time.Millisecond || floor > sockopt.DefaultRTOFloor {
		return "", fmt.Errorf("%q is not from 1ms to %s", value, sockopt.DefaultRTOFloor)
	}
	return floor.String(), nil
}

func parseInitialWindow(value string) (string, error) {
	packets, err := strconv.Atoi(strings.TrimSpace(value))
	if err != nil || packets < 1 || packets > maxInitialWindow {
		return "", fmt.Errorf("%q is not a whole number of packets from 1 to %d", value, maxInitialWindow)
	}
	return strconv.Itoa(packets), nil
}

func parseStreams(value string) (string, error) {
	word, words := strings.ToLower(strings.TrimSpace(value)), []string{streamsSingle, streamsByGroup}
	if !slices.Contains(words, word) {
		return "", suggest.Unknown("value", value, words)
	}
	return word, nil
}

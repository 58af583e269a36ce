// Package transportparam declares the parameters of the transports, and the record of
// what a trial really got. Both the transports and the reports read them here.
package transportparam

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/param"
	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/base/units"
)

// The names of the parameters.
const (
	Congestion    = "tcp-congestion"
	RTOMin        = "tcp-rto-min"
	InitialWindow = "tcp-initial-window"
	Streams       = "quic-streams"
)

// The values of [Streams].
const (
	streamsSingle  = "single"
	StreamsByGroup = "group"
)

// QUICInitialWindow is quic-go's first congestion window, in packets. It has no option for it.
const QUICInitialWindow = 32

// maxInitialWindow fits the 64 KiB that a Linux receiver allows at first.
const maxInitialWindow = 40

// StoredOnlyIfSet says that a cell does not store this parameter's default. Results that
// are older than the parameter then have the same cells, and can be resumed and compared.
func StoredOnlyIfSet(name string) bool { return name == InitialWindow }

// Is says that a transport has a parameter of this name.
func Is(name string) bool {
	return slices.ContainsFunc(append(TCP(), QUIC()...), func(p param.Declaration) bool { return p.Name == name })
}

// InUse is what a trial's transport really got, read back.
type InUse struct {
	TCPCongestion string        `json:"tcp_congestion,omitempty"`
	TCPRTOMin     time.Duration `json:"tcp_rto_min_ns,omitempty"`
	// The first congestion windows are in packets.
	TCPInitialWindow  int `json:"tcp_initial_window,omitempty"`
	QUICInitialWindow int `json:"quic_initial_window,omitempty"`
	UDPBuffer         int `json:"udp_buffer_bytes,omitempty"`
	// GSO says that the stack handed the fabric batches of packets.
	GSO bool `json:"gso"`
	// PacketSize is the largest IP packet that the transport sends.
	PacketSize       int           `json:"packet_bytes"`
	HandshakeTimeout time.Duration `json:"handshake_timeout_ns"`
	IdleTimeout      time.Duration `json:"idle_timeout_ns"`
}

// TCP lists the parameters of TCP and TLS.
func TCP() []param.Declaration {
	return []param.Declaration{{
		Name:    Congestion,
		Help:    "TCP's congestion control, such as reno, cubic or bbr; QUIC always uses Reno",
		Default: "reno",
		Parse:   parseCongestion,
	}, {
		Name:    RTOMin,
		Help:    "TCP's minimum retransmission timeout",
		Default: sockopt.DefaultRTOFloor.String(),
		Parse:   parseRTOMin,
	}, {
		Name:    InitialWindow,
		Help:    "the packets that TCP may send before the first is acknowledged; QUIC always starts with " + strconv.Itoa(QUICInitialWindow),
		Default: strconv.Itoa(sockopt.DefaultInitialWindow),
		Parse:   parseInitialWindow,
	}}
}

// QUIC lists the parameters of QUIC.
func QUIC() []param.Declaration {
	return []param.Declaration{{
		Name:    Streams,
		Help:    "single uses one QUIC stream per link, like TCP; group uses one stream per group of messages",
		Default: streamsSingle,
		Parse:   parseStreams,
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
	word, words := strings.ToLower(strings.TrimSpace(value)), []string{streamsSingle, StreamsByGroup}
	if !slices.Contains(words, word) {
		return "", suggest.Unknown("value", value, words)
	}
	return word, nil
}

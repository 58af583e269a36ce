package transport

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/node"
)

// The names of the parameters.
const (
	paramCongestion    = "tcp-congestion"
	paramRTOMin        = "tcp-rto-min"
	paramInitialWindow = "tcp-initial-window"
	paramStreams       = "quic-streams"
)

// The values of [paramStreams].
const (
	streamsSingle    = "single"
	streamsByGroup   = "group"
	streamsByMessage = "message"
)

// QUICInitialWindow is quic-go's first congestion window, in packets. It has no option for it.
const QUICInitialWindow = 32

// maxInitialWindow fits the 64 KiB that a Linux receiver allows at first.
const maxInitialWindow = 40

// StoredOnlyIfSet says that a cell does not store this parameter's default. Results that
// are older than the parameter then have the same cells, and can be resumed and compared.
func StoredOnlyIfSet(name string) bool { return name == paramInitialWindow }

// IsParam says that a transport has a parameter of this name.
func IsParam(name string) bool {
	return slices.ContainsFunc(kinds(), func(k kind) bool {
		return slices.ContainsFunc(k.params(), func(p node.Param) bool { return p.Name == name })
	})
}

func noParams() []node.Param { return nil }

// tcpParams lists the parameters of TCP and TLS.
func tcpParams() []node.Param {
	return []node.Param{{
		Name:    paramCongestion,
		Help:    "TCP's congestion control, such as reno, cubic or bbr; QUIC always uses Reno",
		Default: "reno",
		Parse:   parseCongestion,
	}, {
		Name:    paramRTOMin,
		Help:    "TCP's minimum retransmission timeout",
		Default: sockopt.DefaultRTOFloor.String(),
		Parse:   parseRTOMin,
	}, {
		Name:    paramInitialWindow,
		Help:    "the packets that TCP may send before the first is acknowledged; QUIC always starts with " + strconv.Itoa(QUICInitialWindow),
		Default: strconv.Itoa(sockopt.DefaultInitialWindow),
		Parse:   node.IntBetween(1, maxInitialWindow),
	}}
}

// quicParams lists the parameters of QUIC.
func quicParams() []node.Param {
	return []node.Param{{
		Name:    paramStreams,
		Help:    "single uses one QUIC stream per link, like TCP; group uses one stream per group of messages; message uses one for each message, and keeps no order",
		Default: streamsSingle,
		Parse:   node.OneOf(streamsSingle, streamsByGroup, streamsByMessage),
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

package transport_test

import (
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/transport"
)

type set = map[string]string

func TestConfigureFillsInDefaults(t *testing.T) {
	for _, c := range []struct {
		params set
		want   transport.Settings
	}{
		{nil, transport.Settings{Name: "tcp", TCPCongestion: "reno"}},
		{set{"tcp-rto-min": "0.2s"}, transport.Settings{Name: "tcp", TCPCongestion: "reno"}},
		{set{"tcp-congestion": " CUBIC", "tcp-rto-min": "20 ms"}, transport.Settings{Name: "tls", TCPCongestion: "cubic", TCPRTOMin: 20 * time.Millisecond}},
		{set{"tcp-initial-window": " 032"}, transport.Settings{Name: "tcp", TCPCongestion: "reno", TCPInitialWindow: 32}},
		{nil, transport.Settings{Name: "quic", QUICStreams: "single"}},
	} {
		if got, err := transport.Configure(c.want.Name, c.params); got != c.want {
			t.Errorf("%v: got %+v and %v, want %+v", c.params, got, err, c.want)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for _, c := range []struct {
		name   string
		params set
		want   string
	}{
		{"quick", nil, `"quic"`},
		{"quic", set{"quic-stream": "group"}, `"quic-streams"`},
		{"quic", set{"quic-streams": "groups"}, `"group"`},
		{"tcp", set{"tcp-rto-min": "10"}, "unit"},
		{"tcp", set{"tcp-rto-min": "1s"}, "from 1ms to 200ms"},
		{"tcp", set{"tcp-initial-window": "0"}, "from 1 to 40"},
		{"tcp", set{"tcp-initial-window": "32KiB"}, "from 1 to 40"},
		{"tls", set{"tcp-congestion": "re no"}, "not the name of a congestion control"},
		{"tls", set{"tcp-congestion": "bbr"}, "has reno and cubic"},
	} {
		settings, err := transport.Configure(c.name, c.params)
		if err == nil {
			err = settings.Check(backend.Userspace)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %v: got %v, want %s", c.name, c.params, err, c.want)
		}
	}
}

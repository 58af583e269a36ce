//go:build programs

package bench_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestWithTsharkTheKeysBesideACaptureDecryptEveryMessage(t *testing.T) {
	const rounds = 20
	// Echo fills a message with the number of each byte, from the ninth on.
	const payload = "08090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
	for _, network := range []string{"virtual", "auto"} {
		s := echoes([]string{"tls", "quic", "quic-datagram"}, "quic-streams=single,group,message", "rounds=20")
		s.Network, s.Out, s.File = network, t.TempDir(), fileWith(t, "pcap: true")
		for _, trial := range succeeding(t, s) {
			name := filepath.Join(s.Out, "pcap", trial.Name)
			readable := func(options ...string) int {
				options = append(options, "-r", name+".pcap", "-d", "tcp.port==7000,tls", "-d", "udp.port==7000,quic",
					"-T", "fields", "-e", "data.data", "-e", "quic.stream_data", "-e", "quic.dg")
				out, err := exec.CommandContext(t.Context(), "tshark", options...).Output()
				if err != nil {
					t.Fatal(err)
				}
				return strings.Count(string(out), payload)
			}
			with, without := readable("-o", "tls.keylog_file:"+name+".keys"), readable()
			if with < 2*rounds || without != 0 {
				t.Errorf("%s on %s: tshark reads %d messages with the keys and %d without, want %d and 0", trial.Name, network, with, without, 2*rounds)
			}
		}
	}
}

package compare

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

func TestAFindingNamesOnlyTheSettingsThatCanDecideIt(t *testing.T) {
	const window, floor, congestion, reset = "tcp-initial-window=10 (QUIC starts with 32", "tcp-rto-min=200ms", "tcp-congestion=reno", "the reset after kill"
	for name, c := range map[string]struct {
		network, fault string
		bytes          int64
		elapsed        time.Duration
		packets        reports.Packets
		tcpWindow      int
		want           []string
	}{
		"small messages":      {bytes: 100},
		"a short transfer":    {bytes: 30_000, elapsed: 15 * time.Millisecond, want: []string{window}},
		"equal windows":       {bytes: 30_000, elapsed: 15 * time.Millisecond, tcpWindow: 32},
		"a trickle":           {bytes: 1 << 20, elapsed: 10 * time.Second},
		"a loss":              {packets: reports.Packets{Lost: 1}, want: []string{floor}},
		"an overflow":         {bytes: 1 << 20, elapsed: 100 * time.Millisecond, packets: reports.Packets{QueueDrops: 1}, want: []string{window, floor, congestion}},
		"a crash":             {fault: "1s crash leader", packets: reports.Packets{FaultDrops: 9}},
		"a healed partition":  {fault: "1s partition 1 for 1s", packets: reports.Packets{FaultDrops: 9}, want: []string{floor}},
		"a kill":              {network: "virtual", fault: "1s kill leader", want: []string{reset}},
		"a kill of the stack": {network: "userspace", fault: "1s kill leader"},
	} {
		side := func(transport string) []reports.Trial {
			cell := fixture.Cell("ring", 2, transport)
			if transport != "quic" {
				cell = fixture.With(cell, "tcp-rto-min", "200ms")
			}
			cell.Network, cell.Schedule = c.network, []string{c.fault}
			trials := around(cell, 10)
			for i := range trials {
				trials[i].Bytes, trials[i].Elapsed, trials[i].Packets = c.bytes, c.elapsed, c.packets
				trials[i].Transports = &reports.TransportSettings{TCPInitialWindow: c.tcpWindow}
			}
			return trials
		}
		comparison := must(Within(fixture.Run(side("tcp"), side("quic"), side("tls")), Options{}))
		var table strings.Builder
		if err := comparison.Write(&table, "markdown"); err != nil {
			t.Fatal(err)
		}
		for _, f := range comparison.Findings {
			want := c.want
			if f.Base.Name != "quic" && f.Other.Name != "quic" {
				want = nil
			}
			if !slices.EqualFunc(f.Deciding, want, strings.HasPrefix) {
				t.Errorf("%s, %s against %s: got %q, want %q", name, f.Other.Name, f.Base.Name, f.Deciding, want)
			}
			for _, setting := range want {
				if !strings.Contains(f.String(), setting) || !strings.Contains(table.String(), setting) {
					t.Errorf("%s: %q is not in both of\n%s\n%s", name, setting, f, &table)
				}
			}
		}
	}
}

package bench_test

import (
	"math"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/reports"
)

func transfers(t *testing.T, transport string, trials int, link, params map[string]string) []reports.Trial {
	t.Helper()
	run, err := bench.Run(t.Context(), bench.Scenario{
		Workloads: []string{"stream"}, Nodes: []int{2}, Transports: []string{transport}, Network: "virtual", Trials: trials,
		Link: link, Params: params,
	})
	if err != nil {
		t.Fatal(err)
	}
	return run.Trials
}

// The times are means on the kernel backend. Slow start overflows the queue in every case.
func TestAVirtualTransferTakesAsLongAsOnLinux(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		delay, rate, queue, bytes, congestion string
		linux                                 time.Duration
	}{
		{"50ms", "5mbit", "96000", "1MiB", "reno", 1957 * time.Millisecond},
		{"50ms", "5mbit", "96000", "1MiB", "cubic", 1973 * time.Millisecond},
		{"20ms", "2mbit", "24KiB", "512KiB", "reno", 2206 * time.Millisecond},
		// Behind so short a queue, the growth after the loss decides.
		{"200ms", "5mbit", "24KiB", "2MiB", "reno", 13159 * time.Millisecond},
		{"200ms", "5mbit", "24KiB", "2MiB", "cubic", 9545 * time.Millisecond},
	} {
		link := map[string]string{"delay": c.delay, "rate": c.rate, "queue": c.queue}
		trial := transfers(t, "tcp", 1, link, map[string]string{"bytes": c.bytes, "tcp-congestion": c.congestion})[0]
		if math.Abs(trial.Latency.Seconds()/c.linux.Seconds()-1) > 0.05 || trial.Retransmits != trial.Packets.QueueDrops {
			t.Errorf("%v: took %s, and sent %d packets again for %d drops", c, trial.Latency, trial.Retransmits, trial.Packets.QueueDrops)
		}
	}
}

func TestAMillisecondOfDelayDoesNotChangeTheWinner(t *testing.T) {
	t.Parallel()
	var ratios []float64
	for _, delay := range []string{"19ms", "20ms"} {
		link, params := map[string]string{"delay": delay, "rate": "10mbit"}, map[string]string{"bytes": "1MiB"}
		tls, quic := transfers(t, "tls", 1, link, params)[0], transfers(t, "quic", 1, link, params)[0]
		ratios = append(ratios, tls.Latency.Seconds()/quic.Latency.Seconds())
	}
	if math.Abs(ratios[0]-ratios[1]) > 0.01 {
		t.Errorf("TLS took %.3f times as long as QUIC", ratios)
	}
}

func TestSeedsDifferOnlyWhereAQueueOverflows(t *testing.T) {
	t.Parallel()
	for queue, overflows := range map[string]bool{"12KiB": true, "1MiB": false} {
		times := map[time.Duration]bool{}
		link := map[string]string{"delay": "20ms", "rate": "10mbit", "queue": queue}
		for _, trial := range transfers(t, "tcp", 6, link, map[string]string{"bytes": "256KiB"}) {
			times[*trial.Latency] = true
		}
		if (len(times) > 1) != overflows {
			t.Errorf("with a queue of %s, the trials took %v", queue, times)
		}
	}
}

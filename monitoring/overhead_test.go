//go:build monitoring

package monitoring

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/montanaflynn/stats"

	"github.com/lossybench/lossybench/internal/reports"
)

// BenchmarkMetricsOverhead alternates runs of Ring without metrics and with
// Prometheus scraping them. A trial is long enough for nodes to report within it.
//
//	go test -tags monitoring -run '^$' -bench MetricsOverhead -benchtime 3x ./monitoring
func BenchmarkMetricsOverhead(b *testing.B) {
	const tolerance = 0.02
	target, _ := freeAddress(b)
	p := startPrometheus(b, target)
	latencies := map[bool][]float64{}
	order := []bool{false, true}
	for b.Loop() {
		for _, on := range order {
			dir := b.TempDir()
			args := strings.Fields("run --workload ring --nodes 60 --transport tcp --delay 5ms --trials 5 --warmup 0 --out")
			if args = append(args, dir); on {
				args = append(args, "--metrics-addr", target, "--metrics-linger", "0s")
			}
			output(b, exec.Command(binary, args...))
			run, err := reports.LoadRun(dir)
			if err != nil {
				b.Fatal(err)
			}
			for _, trial := range run.Trials {
				latencies[on] = append(latencies[on], float64(*trial.Latency))
			}
		}
		slices.Reverse(order)
	}
	scrapes := p.query(b, fmt.Sprintf("sum_over_time(up{instance=%q}[1h]) > 0", target))
	if len(scrapes) == 0 {
		b.Fatal("Prometheus never scraped a run")
	}
	off, _ := stats.Median(latencies[false])
	on, _ := stats.Median(latencies[true])
	b.ReportMetric(on, "ns/op")
	b.ReportMetric(off, "off-ns/op")
	b.ReportMetric(on/off, "on/off")
	b.ReportMetric(float64(scrapes[0].Value), "scrapes")
	if on/off > 1+tolerance || on/off < 1-tolerance {
		b.Errorf("metrics moved the median latency from %.0f to %.0f ns", off, on)
	}
}

package page

import (
	"slices"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

func claims(run *reports.Run, chosen ...summary.Metric) (lines []string) {
	for _, h := range findingsOf(run, summary.Of(run), chosen).Headlines {
		lines = append(lines, h.Axis+": "+h.Claim)
	}
	return lines
}

func TestFindingsCoverEveryAxisWithTheLargestEffectFirst(t *testing.T) {
	var cells [][]reports.Trial
	for _, workload := range []string{"bully", "ring"} {
		for _, nodes := range []int{5, 10} {
			for _, transport := range []string{"tcp", "quic"} {
				failover := map[string]float64{"bully": 800, "ring": 400}[workload] * map[int]float64{5: 1, 10: 3}[nodes]
				trials := around(fixture.Cell(workload, nodes, transport), failover)
				for i := range trials {
					trials[i].Schedule, trials[i].Failover = []string{"1s crash leader"}, trials[i].Latency
				}
				cells = append(cells, trials)
			}
		}
	}
	run := fixture.Run(cells...)
	want := []string{"nodes: nodes=5 recovers 3.00× as fast as nodes=10.", "workload: ring recovers 2.00× as fast as bully.", "transport: No difference is shown."}
	if got := claims(run, summary.Failover); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	open, folded, _ := strings.Cut(render(t, run, Options{Metric: "failover"}), `<details class="more">`)
	if strings.Contains(open, "quic against tcp") || !strings.Contains(folded, "quic against tcp") {
		t.Error("the table without a difference is not folded away")
	}
}

func TestAnAxisWithTooFewTrialsIsNotCalledEqual(t *testing.T) {
	run := fixture.Run(fixture.Elections(fixture.Cell("ring", 5, "tcp"), 10), fixture.Elections(fixture.Cell("ring", 5, "quic"), 90))
	if got := claims(run, summary.Latency); !slices.Equal(got, []string{"transport: There is no verdict."}) {
		t.Errorf("got %q", got)
	}
}

func TestAHeadlineNamesWhatCanDecideIt(t *testing.T) {
	tcp := fixture.With(fixture.Cell("ring", 5, "tcp"), "tcp-rto-min", "200ms")
	page := render(t, fixture.Run(around(tcp, 250), around(fixture.Cell("ring", 5, "quic"), 50)), Options{})
	wantText(t, page, "quic is 5.00× as fast as tcp.", "The median latency is 50.0ms against 250ms. It can depend on tcp-rto-min=200ms.")
}

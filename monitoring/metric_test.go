//go:build monitoring

package monitoring

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAWorkloadsOwnMetricReachesItsPanels(t *testing.T) {
	target, _ := freeAddress(t)
	p := startPrometheus(t, target)
	dir := filepath.Join(t.TempDir(), "rumours")
	stop := background(t, exec.Command(gossipBinary, append(strings.Fields(
		"run --workload gossip --nodes 5 --network sim --delay 5ms --set fanout=1,2 --trials 6 --metrics-linger 1h"),
		"--metrics-addr", target, "--out", dir)...))
	checkRedundant(t, p, "rumours")
	lint(t, get(t, "http://"+target+"/metrics"))
	await(t, "report.html", func() bool { _, err := os.Stat(filepath.Join(dir, "report.html")); return err == nil })
	stop()

	// The stock program knows nothing of gossip but what the folder says.
	if err := os.Rename(dir, dir+"-stored"); err != nil {
		t.Fatal(err)
	}
	background(t, exec.Command(binary, "serve", "--metrics-addr", target, dir+"-stored"))
	checkRedundant(t, p, "rumours-stored")
}

func checkRedundant(t *testing.T, p prometheus, run string) {
	t.Helper()
	p.await(t, `lossybench_run_state{run=%q, state="finished"} == 1`, run)
	if offered := ask[[]string](t, p, "label/metric/values", url.Values{"match[]": {`lossybench_metric{run="` + run + `"}`}}); !slices.Contains(offered, "redundant") {
		t.Errorf("%s offers only %q", run, offered)
	}
	boards := newCoverage(t).dashboards
	board := boards[slices.IndexFunc(boards, func(d dashboard) bool { return d.UID == "lossybench-metric" })]
	variables := board.variables(t, p, run)
	for _, panel := range board.Panels {
		var got []float64
		for _, sample := range p.query(t, variables.Replace(strings.ReplaceAll(panel.Targets[0].Expr, "$metric", "redundant"))) {
			got = append(got, float64(sample.Value))
		}
		// Five nodes push for ten rounds, and four of those messages bring news.
		if slices.Sort(got); !slices.Equal(got, []float64{46, 96}) {
			t.Errorf("%s, %q shows %v, want 46 and 96", run, panel.Title, got)
		}
	}
}

package table

import (
	"encoding/csv"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

// benchstat returns, for each of its tables by unit, what it says of the second transport.
func benchstat(t *testing.T, run *reports.Run) map[string]string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "results.txt")
	if err := os.WriteFile(path, []byte(write(t, run, Options{Format: "benchfmt"})), 0o666); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("go", "run", "golang.org/x/perf/cmd/benchstat", "-format", "csv", "-col", "/transport", path).Output()
	if err != nil {
		t.Fatal(err)
	}
	reader := csv.NewReader(strings.NewReader(string(out)))
	reader.FieldsPerRecord = -1
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	verdicts := map[string]string{}
	for i, row := range rows {
		if len(row) > 2 && row[2] == "CI" {
			results := rows[i+1]
			verdicts[row[1]] = strings.Join(results[max(len(results)-2, 0):], " ")
		}
	}
	return verdicts
}

func TestBenchstatCountsEveryTrial(t *testing.T) {
	// TCP is the faster whenever it finishes, which is in 5 trials of 20.
	fewFast := append(fixture.Ramp(5, 1), slices.Repeat([]float64{math.Inf(1)}, 15)...)
	tcp := fixture.Elections(fixture.Cell("ring", 5, "tcp"), fewFast...)
	quic := fixture.Elections(fixture.Cell("ring", 5, "quic"), fixture.Ramp(20, 10)...)
	for i := 5; i < 12; i++ {
		tcp[i].Status = reports.StatusViolation
	}
	fixture.WithFigure(tcp, "redundant", fixture.Ramp(5, 1)...)
	fixture.WithFigure(quic, "redundant", fixture.Ramp(20, 10)...)
	fixture.WithFigure(tcp, "coverage", fixture.Ramp(5, 100)...)
	fixture.WithFigure(quic, "coverage", fixture.Ramp(20, 1)...)
	// QUIC mostly stalls for no time at all, and otherwise for longer than TCP.
	fixture.WithFigure(tcp, "stall_ns", fixture.Ramp(20, 1e6)...)
	fixture.WithFigure(quic, "stall_ns", append(make([]float64, 17), 1e9, 2e9, 3e9)...)
	run := fixture.Run(tcp, quic)
	run.Manifests[0].Metrics = []reports.Metric{
		{Name: "redundant", Better: reports.Lower}, {Name: "coverage", Better: reports.Higher}, {Name: "stall_ns", Better: reports.Lower},
	}
	verdicts := benchstat(t, run)
	want := map[string]string{
		"sec/op": "-100.00%", "msgs/op": "-100.00%", "redundant/op": "-100.00%", "stall-sec": "-100.00%", "failed": "-100.00%",
		"coverage/op": "?", // benchstat gives no percentage of a base of zero.
		"errors":      "0.00%",
	}
	if len(verdicts) != len(want) {
		t.Errorf("got the tables %q", verdicts)
	}
	for unit, change := range want {
		if got := verdicts[unit]; !strings.HasPrefix(got, change+" p=0.0") || !strings.HasSuffix(got, " n=20") {
			t.Errorf("%s: got %q, want %s over 20 trials of each", unit, got, change)
		}
	}
}

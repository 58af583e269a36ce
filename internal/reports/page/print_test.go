package page

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/reports/chart"
	"github.com/lossybench/lossybench/internal/reports/fixture"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

func TestPlotsForPrint(t *testing.T) {
	run := fixture.Run()
	for _, nodes := range []int{5, 10} {
		for _, transport := range []string{"tcp", "quic"} {
			trials := fixture.Elections(fixture.Cell("gossip", nodes, transport), fixture.Ramp(6, 1)...)
			run.Trials = append(run.Trials, fixture.WithFigure(trials, "offset", fixture.Ramp(6, float64(nodes-7))...)...)
		}
	}
	dir := t.TempDir()
	o := Options{Metric: "offset", Width: 240, Height: 170, NoTitle: true, Rename: map[string]string{"tcp": "TCP Reno"}}
	if err := savePlots(dir, run, o); err != nil {
		t.Fatal(err)
	}
	read := func(pattern string) string {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		if len(paths) == 0 {
			t.Fatalf("no file is named %s", pattern)
		}
		content, err := os.ReadFile(paths[0])
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	if svg := read("latency-tails*.svg"); !strings.Contains(svg, `width="240pt"`) || !strings.Contains(svg, ">TCP Reno<") || strings.Contains(svg, "nodes=") {
		t.Errorf("got %s", svg)
	}
	if points := read("median-offset-against-nodes*.csv"); !strings.Contains(points, "TCP Reno,5,-7,-12,-2,false\nTCP Reno,10,10.5,3,18,false\n") {
		t.Errorf("got %s", points)
	}
	for want, o := range map[string]Options{
		`did you mean "tcp"`: {Rename: map[string]string{"tc": "TCP"}},
		"too little room":    {Width: 100, Height: 100},
		"must each be":       {Width: math.Inf(1)},
	} {
		if err := savePlots(dir, run, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRenamingTakesWholeWordsAndTheLongestMatch(t *testing.T) {
	renames := map[string]string{"tcp": "TCP", "tcp tcp-congestion=reno": "tcp Reno", "ring": "tcp"}
	for name, want := range map[string]string{"tcp tcp-congestion=cubic": "TCP tcp-congestion=cubic", "ring tcp tcp-congestion=reno": "tcp tcp Reno", "": ""} {
		if got := renamed(name, renames); got != want {
			t.Errorf("%q becomes %q, want %q", name, got, want)
		}
	}
}

func TestATailCountsTimeoutsAsSlower(t *testing.T) {
	cell := fixture.Cell("ring", 5, "tcp")
	for last, end := range map[float64][]chart.Point{4: {{X: 0.004, Y: 0.25}}, math.Inf(1): nil} {
		got := exceeding(summary.NewCell(cell, fixture.Elections(cell, 1, 2, 2, last)).Histogram())
		if want := append([]chart.Point{{X: 0.001, Y: 1}, {X: 0.001, Y: 0.75}, {X: 0.002, Y: 0.25}}, end...); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

package compare

import (
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
	"github.com/lossybench/lossybench/internal/reports/table"
)

func TestAWorkloadsOwnFigureIsJudgedByItsDirection(t *testing.T) {
	for _, c := range []struct {
		name               string
		better             reports.Direction
		factor             float64
		verdict            Verdict
		failures, unjudged int
	}{
		{"redundant", reports.Lower, 2, Worse, 1, 0},
		{"settle_ns", reports.Lower, 0.5, Better, 0, 0},
		{"coverage", reports.Higher, 2, Better, 0, 0},
		{"msgs", reports.Higher, 0.5, Worse, 1, 0},
		{"two words", "", 2, Higher, 1, 0},
		{"undescribed", "", 0.5, Lower, 1, 0},
		{"undescribed", "", 1, NoDifference, 0, 0},
		{"offset", reports.Lower, -1, NotJudged, 0, 1},
	} {
		at := func(v float64) (*reports.Run, string) {
			run := fixture.Run(fixture.WithFigure(around(fixture.Cell("gossip", 5, "tcp"), 10), c.name, 200*v, 202*v, 204*v, 206*v, 208*v, 210*v))
			if c.better != "" {
				run.Manifests[0].Metrics = []reports.Metric{{Name: c.name, Better: c.better}}
			}
			var text strings.Builder
			if err := table.Write(&text, run, table.Options{Format: "benchfmt"}); err != nil {
				t.Fatal(err)
			}
			return run, saveText(t, text.String())
		}
		base, baseFile := at(1)
		head, headFile := at(c.factor)
		o := Options{Metric: c.name}
		for _, got := range []*Comparison{must(Runs(base, head, o)), must(Files(baseFile, headFile, o))} {
			if g := got.FailAbove(0.1); got.Findings[0].Verdict != c.verdict || len(g.Failures) != c.failures || len(g.Unjudged) != c.unjudged {
				t.Errorf("%+v: got %s and %+v", c, got.Findings[0], g)
			}
		}
	}
}

func TestAGateCoversAListOfMetrics(t *testing.T) {
	cell := fixture.Cell("ring", 5, "tcp")
	c := must(Runs(fixture.Run(around(cell, 10)), fixture.Run(around(cell, 20)), Options{Metric: "messages,latency"}))
	if g := c.FailAbove(0.1); len(c.Findings) != 2 || g.Confidence != 0.95 || len(g.Failures) != 1 || !strings.Contains(g.Failures[0], "(latency) is worse") {
		t.Errorf("got %v and %+v", c.Findings, g)
	}
	if _, err := Runs(fixture.Run(around(cell, 10)), fixture.Run(around(cell, 20)), Options{Metric: "latency,failover"}); err == nil {
		t.Error("a metric that nothing measures would pass the gate")
	}
}

func TestThroughputIsReadUnderBothItsUnits(t *testing.T) {
	lines := func(value string) string { return saveText(t, strings.Repeat("BenchmarkLoad 1 "+value+"\n", 6)) }
	wantLines(t, outline(must(Files(lines("1000 msgs/s"), lines("500 deliveries/s"), Options{Metric: "throughput"}))), "Load: head/base 0.50 worse")
}

func TestAFewNanosecondsAreNoDifference(t *testing.T) {
	at := func(ms float64) *reports.Run {
		return fixture.Run(fixture.Elections(fixture.Cell("ring", 5, "tcp"), ms, ms, ms, ms, ms, ms))
	}
	for _, f := range must(Runs(at(45), at(45.000005), Options{Metric: "latency,p50"})).Findings {
		if f.Verdict != NoDifference {
			t.Error(f)
		}
	}
}

package search

import (
	"strings"
	"testing"

	"github.com/lossybench/lossybench/bench/internal/sweep"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

func TestDoubtsMakeANarrowBracketInconclusive(t *testing.T) {
	for _, c := range []struct {
		condition string
		spoil     func(*reports.Trial)
		want      string
	}{
		{"latency < 6.5ms", func(*reports.Trial) {}, ""},
		{"latency < 6.5ms", func(t *reports.Trial) { t.Status = reports.StatusTimeout }, ""},
		{"latency < 6.5ms", func(t *reports.Trial) { t.HostBound = new(true) }, "At 2, trials were host-bound"},
		{"messages < 7", func(t *reports.Trial) { t.HostBound = new(true) }, ""},
		{"latency < 6.5ms", func(t *reports.Trial) { t.Status = reports.StatusViolation }, "At 2, trials broke a safety property"},
		{"latency < 6.5ms", func(t *reports.Trial) { t.Status = reports.StatusError }, "At 2, trials ended in an error"},
	} {
		condition, err := summary.ParseCondition(c.condition, nil)
		if err != nil {
			t.Fatal(err)
		}
		s := &Search{Sweep: new(sweep.Sweep), record: &reports.Search{Key: "n", Within: 0.05}, scale: scale{first: 1, last: 2, step: 1}}
		s.Sweep.Conditions = []summary.Condition{condition}
		cell := fixture.Cell("ring", 3, "tcp")
		clean, spoilt := fixture.Elections(cell, fixture.Ramp(12, 0.1)...), fixture.Elections(cell, fixture.Ramp(12, 10)...)
		c.spoil(&spoilt[0])
		c.spoil(&spoilt[1])
		s.answer([]probe{
			{point{1, 1, near}, []*summary.Cell{summary.NewCell(cell, clean)}},
			{point{2, 1, far}, []*summary.Cell{summary.NewCell(cell, spoilt)}},
		}, false, false)
		answer := strings.Join(s.record.Answer, " ")
		if (s.record.Outcome == reports.SearchFound) != (c.want == "") || !strings.Contains(answer, c.want) {
			t.Errorf("%s: got %s: %s, want %q", c.condition, s.record.Outcome, answer, c.want)
		}
	}
}

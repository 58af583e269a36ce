package summary_test

import (
	"slices"
	"testing"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

func TestASweptEdgeSettingIsAnAxisOfItsOwn(t *testing.T) {
	const unswept = "edges of the file up to loss=1%; b->a loss=0%; "
	for _, c := range []struct {
		graph, first, second, want string
	}{
		{"net.dot", unswept + "a<->b rate=1mbit aqm=fifo", unswept + "a<->b rate=1mbit aqm=codel", "a-b.aqm=codel"},
		{"net.dot", "a->b delay=1ms", "a->b delay=2000us", "a>b.delay=2ms"},
		{"net.dot", "a->b loss=1%; a->b loss=2%", "a->b loss=1%; a->b loss=3%", "overrides=a->b loss=3%; a>b.loss"},
		{"net.dot", "", "a->b loss=1%", "overrides=a>b.loss"},
		{"", "1<->2 delay=1ms", "1<->2 delay=2ms", "overrides=1<->2 delay=2ms"},
	} {
		cells := []reports.Cell{{Link: link.Record{Graph: c.graph, Overrides: c.first}}, {Link: link.Record{Graph: c.graph, Overrides: c.second}}}
		if got := summary.NewLayout(cells).Label(cells[1]); got != c.want {
			t.Errorf("%q is called %q, want %q", c.second, got, c.want)
		}
	}
	settings := summary.Settings(reports.Cell{Link: link.Record{Graph: "dumbbell", Overrides: "left<->right rate=2mbit"}})
	if !slices.ContainsFunc(settings, func(s summary.Setting) bool { return s.Name == "left-right.rate" && s.Number == 2e6 }) {
		t.Errorf("the rate has no place on a scale: %v", settings)
	}
}

package sweep

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/bench/internal/scenario"
)

func TestRounds(t *testing.T) {
	// a and b differ only in transport.
	cells := []scenario.Cell{{Index: 0}, {Index: 1}, {Index: 2, Group: 1}}
	for name, c := range map[string]struct {
		scenario scenario.Scenario
		done     map[trialID]bool
		want     string
	}{
		"cells take turns":     {scenario.Scenario{Trials: 3}, nil, "a0 b0 c0 b1 a1 c1 a2 b2 c2"},
		"warm-ups come first":  {scenario.Scenario{Trials: 2, Warmup: 2}, nil, "a-1 a-2 a0 b-1 b-2 b0 c-1 c-2 c0 b1 a1 c1"},
		"a resumed cell warms": {scenario.Scenario{Trials: 2, Warmup: 1}, map[trialID]bool{{0, 0}: true, {1, 0}: true, {1, 1}: true}, "c-1 c0 a-1 a1 c1"},
		"each kept cluster warms": {
			scenario.Scenario{Trials: keptFor + 1, Warmup: 1, Reuse: true}, nil,
			"a-1 a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b-1 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 c-1 c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 b-2 b10 a-2 a10 c-2 c10",
		},
	} {
		s := Sweep{Scenario: c.scenario}
		var order []string
		for step := range s.steps(cells, c.done) {
			order = append(order, fmt.Sprintf("%c%d", 'a'+step.cell.Index, step.number))
		}
		if got := strings.Join(order, " "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

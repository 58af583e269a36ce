package compatibility_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/reports"
)

// The scenarios in testdata/golden give the same results on every machine. If a change
// to them is meant, run this test with -update, and add a line to CHANGELOG.md.
func TestGoldenResults(t *testing.T) {
	scenarios, _ := filepath.Glob("testdata/golden/*.yaml")
	if len(scenarios) == 0 {
		t.Fatal("there are no scenarios")
	}
	for _, scenario := range scenarios {
		name := strings.TrimSuffix(filepath.Base(scenario), ".yaml")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, err := bench.Run(t.Context(), bench.Scenario{File: scenario})
			check(t, err)
			var got []string
			for _, trial := range run.Trials {
				got = append(got, goldenLines(t, trial)...)
			}
			slices.Sort(got)
			trialtest.ExpectTranscript(t, "golden/"+name, strings.Join(got, "\n")+"\n")
		})
	}
}

// goldenLines has a line for each figure. Nine digits leave room for another processor's rounding.
func goldenLines(t *testing.T, trial reports.Trial) (lines []string) {
	text, err := json.Marshal(struct {
		reports.Outcome
		Messages map[string]int64 `json:"messages"`
		Lost     int64            `json:"lost"`
	}{trial.Outcome, trial.Messages, trial.Packets.Lost})
	check(t, err)
	values := jsonValues(t, text)
	maps.DeleteFunc(values, func(path, _ string) bool {
		return strings.Contains(path, "timeline") || strings.Contains(path, "histogram")
	})
	for path, value := range values {
		var number float64
		if _, err := fmt.Sscan(value, &number); err == nil {
			value = fmt.Sprintf("%.9g", number)
		}
		lines = append(lines, fmt.Sprintf("%s %s %s", trial.Name, path[1:], value))
	}
	return lines
}

package compare

import (
	"fmt"
	"strings"
	"testing"
)

func TestIndentedBenchmarkResultsCount(t *testing.T) {
	path := saveText(t, "BenchmarkA 1 5 ns/op\n  BenchmarkA 1 6 ns/op\n\tBenchmarkA 1 7 ns/op\n")
	if got := must(Files(path, path, Options{})).Findings[0].Base.Trials; got != 3 {
		t.Errorf("got %d trials, want 3", got)
	}
}

func TestTheGateSeesTheMeanOfOrdinaryBenchmarks(t *testing.T) {
	write := func(slowLines int) string {
		var text strings.Builder
		for i := range 20 {
			nanoseconds := 1000 + i
			if i < slowLines {
				nanoseconds *= 10
			}
			fmt.Fprintf(&text, "BenchmarkWork 100 %d ns/op\n", nanoseconds)
		}
		return saveText(t, text.String())
	}
	gate := must(Files(write(0), write(8), Options{})).FailAbove(0.1)
	if len(gate.Failures)+len(gate.Unjudged) == 0 {
		t.Error("a mean that is 4.6 times as high passed")
	}
}

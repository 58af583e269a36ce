package compare

import "testing"

func TestIndentedBenchmarkResultsCount(t *testing.T) {
	path := saveText(t, "BenchmarkA 1 5 ns/op\n  BenchmarkA 1 6 ns/op\n\tBenchmarkA 1 7 ns/op\n")
	if got := must(Files(path, path, Options{})).Findings[0].Base.Trials; got != 3 {
		t.Errorf("got %d trials, want 3", got)
	}
}

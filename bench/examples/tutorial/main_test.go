package main

import (
	"os"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/bench"
)

func TestMain(m *testing.M) {
	bench.Init(lcr)
	m.Run()
}

func TestTheHighestWinsWithThreeMessagesANode(t *testing.T) {
	for _, network := range []string{"sim", "auto"} {
		run, err := bench.Run(t.Context(), bench.Scenario{
			Workloads: []string{"lcr"}, Nodes: []int{2, 5}, Network: network, Link: map[string]string{"delay": "2ms"}, Trials: 1,
		})
		if err != nil {
			t.Fatal(err)
		}
		for _, trial := range run.Trials {
			if n := trial.Nodes; trial.Leader != n || trial.TotalMessages() != int64(3*n-1) || trial.Hops != 2*n-1 {
				t.Errorf("%s, %d nodes: %d won in %d hops with %v", network, n, trial.Leader, trial.Hops, trial.Messages)
			}
		}
	}
}

func TestTheTutorialShowsThisCode(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	for _, path := range []string{"protocol.go", "main.go"} {
		if !strings.Contains(read("../../../docs/tutorial.md"), "```go\n"+read(path)+"```\n") {
			t.Errorf("docs/tutorial.md does not show %s as it is", path)
		}
	}
}

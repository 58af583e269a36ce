package examples_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
)

func TestMain(m *testing.M) {
	bench.Init()
	m.Run()
}

// TestExamples runs one trial of each example's cells, made small. With -short,
// it uses virtual time where it can.
func TestExamples(t *testing.T) {
	smaller := map[string]bench.Scenario{
		"bufferbloat.yaml":      {Params: map[string]string{"duration": "200ms"}},
		"bulk-loss.yaml":        {Params: map[string]string{"bytes": "64KiB"}},
		"cellular.yaml":         {Params: map[string]string{"bytes": "64KiB"}},
		"failover.yaml":         {Nodes: []int{3}, Transports: []string{"quic"}},
		"offered-load.yaml":     {Network: "userspace", Nodes: []int{2}, Transports: []string{"tls"}, Params: map[string]string{"qos": "sv", "publish-rate": "100,4000", "duration": "100ms"}},
		"regions.yaml":          {Nodes: []int{3}, Workloads: []string{"bully"}},
		"rto-floor.yaml":        {Nodes: []int{2}},
		"scaling.yaml":          {Network: "sim"},
		"tcp-against-quic.yaml": {Params: map[string]string{"flows": "1>3:tcp 2>4:quic", "duration": "200ms", "tcp-congestion": "cubic"}},
		"transports.yaml":       {Nodes: []int{2}, Workloads: []string{"bully"}},
	}
	files, _ := filepath.Glob("*.yaml")
	if len(files) < len(smaller) {
		t.Fatalf("found only %v", files)
	}
	for _, file := range files {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			s := smaller[file]
			text, _ := os.ReadFile(file)
			if strings.Contains(string(text), "network: kernel") {
				namespacetest.NeedKernel(t)
			} else if testing.Short() && s.Network != "sim" {
				s.Network = "virtual"
			}
			s.File, s.Trials = file, 1
			run, err := bench.Run(t.Context(), s)
			if err != nil {
				t.Fatal(err)
			}
			if cells := len(run.Manifests[0].Cells); cells < 2 || len(run.Trials) != cells {
				t.Errorf("got %d trials of %d cells", len(run.Trials), cells)
			}
		})
	}
}

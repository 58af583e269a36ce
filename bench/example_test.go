package bench_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lossybench/lossybench/bench"
)

func ExampleRun() {
	run, err := bench.Run(context.Background(), bench.Scenario{
		Workloads: []string{"bully", "ring"},
		Nodes:     []int{15},
		Network:   "sim",
		Link:      map[string]string{"delay": "5ms"},
		Trials:    1,
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range run.Trials {
		fmt.Println(t.Workload, *t.Latency, t.TotalMessages())
	}
	// Output:
	// bully 10ms 224
	// ring 145ms 30
}

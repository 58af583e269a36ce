// Package bench runs workloads: from a command line with [Main], from a program
// with [Run], and from go test -bench with [Benchmark].
//
// Each node of a trial is the running executable again, so main or TestMain
// must call [Init] or [Main] before it does anything else.
package bench

import (
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/lossybench/lossybench/bench/internal/cli"
	"github.com/lossybench/lossybench/bench/internal/worker"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/orchestrator"
)

// registered is nil until Init has run.
var registered []node.Workload

// Init registers the built-in workloads and any extra ones. In a process that
// was started as a node, it runs the node and never returns. An extra workload
// replaces a built-in one of the same name, so a later release cannot break it.
//
// It panics if a workload is malformed, or if a second call brings a new one:
// nodes never get past the first call, and would not know it.
func Init(extra ...node.Workload) {
	if registered != nil {
		for _, w := range extra {
			if !slices.ContainsFunc(registered, named(w.Name)) {
				panic(fmt.Sprintf("bench.Init: workload %q must be given to the first call", w.Name))
			}
		}
		return
	}
	replaced := func(w node.Workload) bool { return slices.ContainsFunc(extra, named(w.Name)) }
	workloads := append(slices.DeleteFunc(builtIn(), replaced), extra...)
	for i := range len(workloads) - len(extra) {
		// A built-in workload has no undescribed figure, so a mistyped --metric can be refused at once.
		workloads[i].Metrics = append([]node.Metric{}, workloads[i].Metrics...)
	}
	if err := checkWorkloads(workloads); err != nil {
		panic("bench.Init: " + err.Error())
	}
	orchestrator.Init(workloads)
	worker.Init(workloads)
	registered = workloads
}

// Main calls [Init], runs the lossybench command line with the extra workloads
// beside the built-in ones, and exits.
func Main(extra ...node.Workload) {
	Init(extra...)
	os.Exit(cli.Main(registered))
}

func named(name string) func(node.Workload) bool {
	return func(w node.Workload) bool { return w.Name == name }
}

func checkWorkloads(workloads []node.Workload) error {
	validName := regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)
	for i, w := range workloads {
		switch {
		case !validName.MatchString(w.Name):
			return fmt.Errorf("workload name %q must be lower-case letters, digits and hyphens", w.Name)
		case slices.ContainsFunc(workloads[:i], named(w.Name)):
			return fmt.Errorf("two workloads are named %q", w.Name)
		}
		if err := role.CheckWorkload(w); err != nil {
			return err
		}
	}
	return nil
}

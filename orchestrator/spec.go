package orchestrator

import (
	"time"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/node"
)

// These names let another module fill in the arguments of [Exec] and [Start].
type (
	// A Network is the emulated network between all nodes.
	Network = link.Network
	// A LinkModel is the delay, loss and rate of one direction of a link.
	LinkModel = link.Model
	// A Fault is one line of a fault schedule. [ParseFault] makes one.
	Fault = fault.Fault
	// A Spec is one trial to run. [NewSpec] makes one.
	Spec = trial.Spec
	// A Report is the result of one trial.
	Report = trial.Report
)

const specTimeout = 30 * time.Second

// ParseFault reads a fault as --fault takes it, such as "1s crash 2".
func ParseFault(text string) (Fault, error) { return fault.Parse(text) }

// NewSpec lays out a trial on a perfect network, with no faults and a timeout of
// 30 seconds beyond its planned length. Parameters that params lacks get their defaults.
func NewSpec(w node.Workload, nodes int, seed uint64, params map[string]string) (Spec, error) {
	resolved, err := trial.Defaults(w, node.Sweep{MaxNodes: nodes}, params)
	if err != nil {
		return Spec{}, err
	}
	setup := node.Setup{Nodes: nodes, Seed: seed, Params: resolved}
	plan, err := trial.Layout(w, setup)
	return Spec{Workload: w, Setup: setup, Plan: plan, Timeout: specTimeout + plan.Duration}, err
}

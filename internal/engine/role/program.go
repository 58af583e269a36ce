package role

import (
	"maps"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
)

// MaxPrograms bounds the programs of one trial.
const MaxPrograms = 1000

// A Command is a program that is not written for lossybench, such as etcd.
type Command struct {
	Args []string
	// Dir is the working directory. Empty leaves this process's.
	Dir string
	// User is who runs the command and its probes; see [Command.Account].
	User string
	// After names the roles that must be ready before this one starts.
	After []string
	// EndsTrial says that the trial is over when the role's programs have exited.
	EndsTrial bool
	// Serves names the model whose requests the command answers on its standard output, if any.
	Serves string
	// Ready is nil if a program is ready once it has started.
	Ready *Probe
	// Holds says how to find out whether a node holds a role such as leader.
	Holds   map[string]Probe
	Figures []Figure
}

// A Probe is a question about a node. With no field set, only an event answers it.
type Probe struct {
	// URL must answer with success. With Metric, it must also give that
	// Prometheus metric a value other than 0. Without a host, it means the node.
	URL, Metric string
	// Port must have a TCP listener.
	Port int
	// Log must match a line of the program's output.
	Log string
	// Command must exit with status 0.
	Command []string
}

// IsEvent says that the program itself reports when the probe would succeed.
func (p Probe) IsEvent() bool { return p.URL == "" && p.Port == 0 && p.Log == "" && p.Command == nil }

// A Figure is a number that a program prints.
type Figure struct {
	node.Metric
	// Regex has one group, which holds the number. Without it, only events report the figure.
	Regex string
	// Combine makes one value of those of several nodes.
	Combine Combine
}

// A Combine is a way to make one number of several. The zero value is [Mean].
type Combine string

// The ways to combine.
const (
	Mean Combine = "mean"
	Sum  Combine = "sum"
	Min  Combine = "min"
	Max  Combine = "max"
)

// Of needs at least one value.
func (c Combine) Of(values []float64) (result float64) {
	switch c {
	case Min:
		return slices.Min(values)
	case Max:
		return slices.Max(values)
	default:
	}
	for _, value := range values {
		result += value
	}
	if c != Sum {
		result /= float64(len(values))
	}
	return result
}

// Servers lists the nodes whose role serves a model.
func (l Layout) Servers() []node.ID { return l.Nodes(func(r Role) bool { return r.Serves != "" }) }

// Model names the one model that the roles serve, if any does.
func (l Layout) Model() string {
	for _, r := range l {
		if r.Serves != "" {
			return r.Serves
		}
	}
	return ""
}

// Commands lists those of the roles and of their probes.
func (l Layout) Commands() (commands [][]string) {
	for _, r := range l {
		commands = append(commands, r.Args)
		if r.Ready != nil {
			commands = append(commands, r.Ready.Command)
		}
		for _, held := range slices.Sorted(maps.Keys(r.Holds)) {
			commands = append(commands, r.Holds[held].Command)
		}
	}
	return commands
}

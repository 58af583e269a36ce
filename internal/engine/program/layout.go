// Package program describes programs that are not written for lossybench, such
// as etcd, and the events that their supervisors observe.
package program

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lossybench/lossybench/node"
)

// MaxNodes bounds the programs of one trial.
const MaxNodes = 1000

// A Role is some nodes that run the same command.
type Role struct {
	Name string
	// Count is the number of nodes. Zero takes it from --nodes.
	Count   int
	Command []string
	// After names the roles that must be ready before this one starts.
	After []string
	// EndsTrial says that the trial is over when the role's programs have exited.
	EndsTrial bool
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

// A Layout says what each node of a trial runs.
type Layout struct {
	// Dir is the programs' working directory. Empty leaves this process's.
	Dir string
	// Roles are in the order of their nodes.
	Roles []Role
}

// Commands lists those of the roles and of their probes.
func (l *Layout) Commands() (commands [][]string) {
	for _, role := range l.Roles {
		commands = append(commands, role.Command)
		if role.Ready != nil {
			commands = append(commands, role.Ready.Command)
		}
		for _, held := range slices.Sorted(maps.Keys(role.Holds)) {
			commands = append(commands, role.Holds[held].Command)
		}
	}
	return commands
}

// Scales says that some role takes its count from --nodes.
func (l *Layout) Scales() bool {
	return slices.ContainsFunc(l.Roles, func(role Role) bool { return role.Count == 0 })
}

// Sized returns a copy in which every role has its count, as the methods below need.
func (l *Layout) Sized(nodes int) *Layout {
	sized := &Layout{Dir: l.Dir, Roles: slices.Clone(l.Roles)}
	for i, role := range l.Roles {
		sized.Roles[i].Count = cmp.Or(role.Count, nodes)
	}
	return sized
}

// Processes is the number of nodes.
func (l *Layout) Processes() (n int) {
	for _, role := range l.Roles {
		n += role.Count
	}
	return n
}

// RoleOf returns the role of one of the layout's nodes.
func (l *Layout) RoleOf(id node.ID) *Role {
	return &l.Roles[slices.IndexFunc(l.Roles, func(role Role) bool {
		id -= node.ID(role.Count)
		return id <= 0
	})]
}

// Members lists each role's nodes.
func (l *Layout) Members() map[string][]node.ID {
	members, id := map[string][]node.ID{}, node.ID(0)
	for _, role := range l.Roles {
		for range role.Count {
			id++
			members[role.Name] = append(members[role.Name], id)
		}
	}
	return members
}

// Package program describes programs that are not written for lossybench, such
// as etcd, and judges a trial of them from what their supervisors observe.
package program

import (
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
	// Regex has one group, which holds the number.
	Name, Regex  string
	Unit, Better string
}

// A Layout says what each node of a trial runs.
type Layout struct {
	// Dir is the programs' working directory. Empty leaves this process's.
	Dir string
	// Roles are in the order of their nodes, and each has its Count.
	Roles []Role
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

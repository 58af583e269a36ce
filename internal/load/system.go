package load

import (
	"fmt"

	"github.com/lossybench/lossybench/internal/node"
)

// noChecker stands in for the checker of a system that has none.
type noChecker struct{}

func (noChecker) Observe(node.Observation) error { return nil }
func (noChecker) Waiting() []node.ID             { return nil }
func (noChecker) Outcome() (node.Outcome, error) { return node.Outcome{}, nil }

// systemIsReady says that the nodes have started, or elected their leader.
func (c *Checker) systemIsReady() bool {
	if system, ok := c.system.(node.LoadChecker); ok {
		return system.Progress().Began
	}
	return len(c.system.Waiting()) == 0
}

// Holder implements [node.RoleChecker].
func (c *Checker) Holder(role string) node.ID {
	if system, ok := c.system.(node.RoleChecker); ok {
		return system.Holder(role)
	}
	return 0
}

// withSystem adds what the system's own checker measured, apart from what a load measures itself.
func (c *Checker) withSystem(load node.Outcome) (node.Outcome, error) {
	all, err := c.system.Outcome()
	if err != nil {
		return node.Outcome{}, err
	}
	for name, value := range all.Extra {
		if _, taken := load.Extra[name]; taken {
			return node.Outcome{}, node.NoVerdict{Err: fmt.Errorf("%s is a figure of every load: give your own figure another name", name)}
		}
		load.Extra[name] = value
	}
	load.Election, load.Failover, load.Detection, load.FalseSuspicions = all.Election, all.Failover, all.Detection, all.FalseSuspicions
	return load, nil
}

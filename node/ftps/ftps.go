// Package ftps is fault-tolerant publish/subscribe on view-synchronous groups,
// as a workload: a gossip service, replicated servers, and clients under load.
package ftps

import (
	"fmt"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/check"
	"github.com/lossybench/lossybench/node/ftps/internal/load"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// maxSimulated bounds the deliveries of a load that gets an ideal, each KiB
// counting as one more, so that simulating it takes seconds at most.
const maxSimulated = 5e6

// Workload runs --nodes clients, and beside them the servers, the gossip service
// and, for durable topics, the stores.
func Workload() node.Workload {
	return node.Workload{
		Name:            "ftps",
		Summary:         "fault-tolerant publish/subscribe on view-synchronous groups; --nodes counts the clients",
		Messages:        wire.Messages(),
		Params:          params(),
		Roles:           []string{check.Coordinator, check.Sequencer, check.Publisher, check.Store},
		ToleratesFaults: []string{"crash", "kill", "restart", "pause", "partition", "cut", "link"},
		Metrics:         check.DurableMetrics(),
		Plan:            plan,
		New: func(setup node.Setup, self node.ID) node.Protocol {
			return load.New(planned(setup), self)
		},
		Check: func(trial node.Trial) node.Checker {
			c := planned(trial.Setup())
			if c.QoS.IsDurable() {
				return check.NewDurable(trial, c)
			}
			return check.New(trial, c)
		},
	}
}

func plan(setup node.Setup) (node.Plan, error) {
	c, err := configure(setup)
	if err != nil {
		return node.Plan{}, err
	}
	processes := int(c.Gossip()) + c.Stores
	p := node.Plan{Processes: processes, Links: node.CompleteGraph(processes), Heartbeat: c.Timing.Heartbeat, Duration: c.Duration + c.Grace()}
	// The last message is due one period before the end.
	p.LoadLength = max(c.Duration-period(c.Rate), 1)
	if setup.Faults {
		p.Duration += 4 * c.Timing.Timeout
	}
	switch deliveries := c.Rate * c.Duration.Seconds() * float64(c.Publishers*c.Clients); {
	case c.Rate == 0:
		p.Unpaced, p.NoSimulation = true, "publish-rate=max has no limit in simulated time"
	case deliveries*(1+float64(c.Size)/1024) > maxSimulated:
		p.NoSimulation = fmt.Sprintf("%.0f deliveries of %d bytes are too many: lower publish-rate or duration", deliveries, c.Size)
	}
	return p, nil
}

// planned configures a trial that plan has accepted.
func planned(setup node.Setup) load.Config {
	c, err := configure(setup)
	if err != nil {
		panic(err)
	}
	return c
}

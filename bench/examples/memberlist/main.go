// Command memberlist is lossybench with one more workload: the failure detector of
// github.com/hashicorp/memberlist, unchanged. It uses only the public node and bench packages.
package main

import (
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/node"
)

func main() { bench.Main(workload()) }

const (
	paramProbeInterval = "probe-interval"
	paramProbeOverTCP  = "probe-over-tcp"
	paramWatch         = "watch"
)

// usualProbes is about how many probe intervals it takes to form a cluster and remove a node.
const usualProbes = 30

func workload() node.Workload {
	return node.Workload{
		Name:    "memberlist",
		Summary: "Failure detection of github.com/hashicorp/memberlist (SWIM with Lifeguard), in its LAN configuration",
		Params: []node.Param{
			{
				Name: paramProbeInterval, Help: "time between one node's probes; the probe timeout and the gossip interval scale with it",
				Default: "1s", Parse: node.DurationAtLeast(10 * time.Millisecond),
			},
			{Name: paramProbeOverTCP, Help: "whether a probe that fails over UDP is repeated over TCP", Default: "on", Parse: node.OneOf("on", "off")},
			{Name: paramWatch, Help: "how long a trial without faults counts false suspicions", Default: "1m", Parse: node.DurationAtLeast(0)},
		},
		Metrics: []node.Metric{
			{Name: metricFirstRemoval, Unit: "ns", Better: node.Lower},
			{Name: metricFalseSuspicions, Unit: "per node-hour", Better: node.Lower},
			{Name: metricFalseRemovals, Unit: "per node-hour", Better: node.Lower},
		},
		Plan: func(setup node.Setup) (node.Plan, error) {
			probe := setup.Params.Duration(paramProbeInterval)
			return node.Plan{Heartbeat: probe, Duration: setup.Params.Duration(paramWatch) + usualProbes*probe}, nil
		},
		Run:   runMember,
		Check: newChecker,
	}
}

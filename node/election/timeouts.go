package election

import (
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/engine/stall"
	"github.com/lossybench/lossybench/node"
)

const (
	paramHeartbeat     = "heartbeat"
	paramSuspectAfter  = "suspect-after"
	paramAnswerTimeout = "answer-timeout"
	paramLeaderTimeout = "leader-timeout"
	paramLapTimeout    = "lap-timeout"
)

const (
	// A busy host may hold up any message by hostPause, and a burst of n²
	// messages by hostCost each.
	hostPause = 500 * time.Millisecond
	hostCost  = 200 * time.Microsecond
)

func defaultHeartbeat(sweep node.Sweep) time.Duration {
	return max(100*time.Millisecond, time.Duration(sweep.MaxNodes)*2*time.Millisecond)
}

// defaultSuspectAfter has room for four round trips: a dial and an answer.
func defaultSuspectAfter(sweep node.Sweep) time.Duration {
	return 4*defaultHeartbeat(sweep) + 8*sweep.MaxDelay + stall.Longest(sweep)
}

func defaultAnswerTimeout(sweep node.Sweep) time.Duration {
	return hostPause + time.Duration(sweep.MaxNodes*sweep.MaxNodes)*hostCost + 4*sweep.MaxDelay + stall.Longest(sweep)
}

func defaultLeaderTimeout(sweep node.Sweep) time.Duration { return 2 * defaultAnswerTimeout(sweep) }

// defaultLapTimeout covers both laps, with several times the expected number of losses.
func defaultLapTimeout(sweep node.Sweep) time.Duration {
	hop := 2*sweep.MaxDelay + time.Duration(4*sweep.MaxLoss*float64(stall.OneLoss(sweep)))
	return time.Duration(2*sweep.MaxNodes)*hop + defaultLeaderTimeout(sweep)
}

func timeParam(name, help, formula string, derive func(node.Sweep) time.Duration) node.Param {
	return node.Param{
		Name: name, Help: help, Default: formula, Parse: node.DurationAtLeast(time.Millisecond),
		Derive: func(sweep node.Sweep) string { return derive(sweep).Round(10 * time.Millisecond).String() },
	}
}

func detectorParams() []node.Param {
	return []node.Param{
		timeParam(paramHeartbeat, "time between heartbeats, which are sent only with --fault",
			"100ms, or 2ms per node if that is longer", defaultHeartbeat),
		timeParam(paramSuspectAfter, "how long a node may be silent before it is suspected to be dead",
			"computed from nodes, delay and loss", defaultSuspectAfter),
	}
}

// plan lays out a trial. recovery is how long the algorithm's own timers may
// make it wait after a fault.
func plan(setup node.Setup, links []node.Link, initiators []node.ID, recovery time.Duration) (node.Plan, error) {
	layout := node.Plan{Links: links, Initiators: initiators}
	if !setup.Faults {
		return layout, nil
	}
	heartbeat, suspectAfter := setup.Params.Duration(paramHeartbeat), setup.Params.Duration(paramSuspectAfter)
	if suspectAfter < 2*heartbeat {
		return node.Plan{}, fmt.Errorf("%s=%s would suspect healthy nodes: it must be at least twice %s=%s",
			paramSuspectAfter, suspectAfter, paramHeartbeat, heartbeat)
	}
	layout.Heartbeat, layout.Duration = heartbeat, 2*suspectAfter+recovery
	return layout, nil
}

package election

import (
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/engine/stall"
	"github.com/lossybench/lossybench/internal/node"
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
	// rounding keeps the defaults short to read.
	rounding = 10 * time.Millisecond
)

// off is the value of the detector's timers in a trial without faults.
const off = "off"

// defaultHeartbeat fits twice into a suspect-after that the user set.
func defaultHeartbeat(cell node.Sweep) time.Duration {
	heartbeat := max(100*time.Millisecond, time.Duration(cell.MaxNodes)*2*time.Millisecond).Round(rounding)
	suspectAfter := cell.Params.Duration(paramSuspectAfter)
	if suspectAfter > 0 {
		return max(min(heartbeat, suspectAfter/2), time.Millisecond)
	}
	return heartbeat
}

// defaultSuspectAfter has room for four round trips: a dial and an answer.
func defaultSuspectAfter(cell node.Sweep) time.Duration {
	heartbeats := 4 * cell.Params.Duration(paramHeartbeat)
	return max(heartbeats+8*cell.MaxDelay, rounding).Round(rounding)
}

func longestAnswer(cell node.Sweep) time.Duration {
	return hostPause + time.Duration(cell.MaxNodes*cell.MaxNodes)*hostCost + 4*cell.MaxDelay + stall.Longest(cell)
}

func defaultAnswerTimeout(cell node.Sweep) time.Duration { return longestAnswer(cell).Round(rounding) }

func defaultLeaderTimeout(cell node.Sweep) time.Duration {
	return 2 * cell.Params.Duration(paramAnswerTimeout)
}

// defaultLapTimeout covers both laps, with several times the expected number of losses.
func defaultLapTimeout(cell node.Sweep) time.Duration {
	hop := 2*cell.MaxDelay + time.Duration(4*cell.MaxLoss*float64(stall.OneLoss(cell)))
	return (time.Duration(2*cell.MaxNodes)*hop + 2*longestAnswer(cell)).Round(rounding)
}

func timeParam(name, help, formula string, derive func(node.Sweep) time.Duration) node.Param {
	return node.Param{
		Name: name, Help: help, Default: formula, Parse: node.DurationAtLeast(time.Millisecond),
		Derive: func(cell node.Sweep) string { return derive(cell).String() },
	}
}

// detectorParam is off without faults, so that a timer which never runs is no column of a table.
func detectorParam(name, help, formula string, derive func(node.Sweep) time.Duration) node.Param {
	return node.Param{
		Name: name, Help: help, Default: formula, Parse: node.WordOr(off, node.DurationAtLeast(time.Millisecond)), NeedsFaults: true,
		Derive: func(cell node.Sweep) string {
			if !cell.Faults {
				return off
			}
			return derive(cell).String()
		},
	}
}

func detectorParams() []node.Param {
	return []node.Param{
		detectorParam(paramHeartbeat, "time between heartbeats, which are sent only with --fault",
			"100ms, or 2ms per node if that is longer", defaultHeartbeat),
		detectorParam(paramSuspectAfter, "how long a node may be silent before it is suspected to be dead, with --fault",
			"four heartbeats and four round trips", defaultSuspectAfter),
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
	if heartbeat == 0 || suspectAfter == 0 {
		return node.Plan{}, fmt.Errorf("a trial with faults needs its failure detector: %s and %s cannot be %s", paramHeartbeat, paramSuspectAfter, off)
	}
	if suspectAfter < 2*heartbeat {
		return node.Plan{}, fmt.Errorf("%s=%s would suspect healthy nodes: it must be at least twice %s=%s",
			paramSuspectAfter, suspectAfter, paramHeartbeat, heartbeat)
	}
	layout.Heartbeat, layout.Duration = heartbeat, 2*suspectAfter+recovery
	return layout, nil
}

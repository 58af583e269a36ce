// Package stall says how long packet loss may hold up a reliable link, for the
// workloads to set their default timeouts by.
package stall

import (
	"math"
	"time"

	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/internal/node"
)

// OneLoss is how long TCP takes to resend a lone lost packet. The wait doubles
// with each further loss.
func OneLoss(sweep node.Sweep) time.Duration { return sockopt.DefaultRTOFloor + 2*sweep.MaxDelay }

// A timeout outlasts any run of losses likelier than negligible, up to longestRun.
const (
	negligible = 1e-7
	longestRun = 5
)

// Longest is how long losses may hold up one exchange.
func Longest(sweep node.Sweep) time.Duration {
	run := 0
	for run < longestRun && math.Pow(sweep.MaxLoss, float64(run+1)) > negligible {
		run++
	}
	return OneLoss(sweep) * (1<<run - 1)
}

// Package stall says how long packet loss may hold up a reliable link, for the
// workloads to set their default timeouts by.
package stall

import (
	"math"
	"time"

	"github.com/lossybench/lossybench/node"
)

// TCPRTO is the least that TCP waits to resend a lone lost packet. It doubles
// with each further loss.
const TCPRTO = 200 * time.Millisecond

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
	return (TCPRTO + 2*sweep.MaxDelay) * (1<<run - 1)
}

// Package link describes an emulated network: what each directed link does to
// packets, and how users write that down.
package link

import (
	"fmt"
	"math"
)

// Check refuses settings that are each in range but cannot hold together.
func (m Model) Check(mtu int) error {
	// Runs of losses are at least one delivered packet apart.
	if m.Burst > 0 && m.Loss < 1 && m.Loss > m.Burst/(m.Burst+1) {
		return fmt.Errorf("a loss of %.4g%% cannot come in bursts of only %g: raise burst to %g or more",
			100*m.Loss, m.Burst, math.Ceil(m.Loss/(1-m.Loss)))
	}
	if m.Queue > 0 && m.Queue < mtu {
		return fmt.Errorf("a queue of %d bytes cannot hold one packet of %d", m.Queue, mtu)
	}
	return nil
}

func slower(a, b int64) int64 {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// SendingTime is how many seconds some bytes take at a rate, which is 0 for no limit.
func SendingTime(bytes float64, rate int64) float64 {
	if rate == 0 {
		return 0
	}
	return 8 * bytes / float64(rate)
}

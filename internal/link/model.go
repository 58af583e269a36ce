// Package link describes an emulated network: what each directed link does to
// packets, and how users write that down.
package link

import (
	"fmt"
	"math"
	"time"
)

// A Shape is a distribution of jitter.
type Shape string

// The shapes of jitter.
const (
	Uniform Shape = "uniform"
	Normal  Shape = "normal"
	Pareto  Shape = "pareto"
)

// A Model is what one directed link does to each wire packet. The zero value
// does nothing. Shares run from 0 to 1.
type Model struct {
	Delay       time.Duration
	Jitter      time.Duration
	JitterShape Shape
	Loss        float64
	// Burst is the mean length of a run of losses; 0 makes losses independent.
	Burst     float64
	Duplicate float64
	Reorder   float64
	// Rate is in bits a second; 0 is unlimited.
	Rate int64
	// Queue bounds the bytes that wait for Rate; 0 picks a size for the link.
	Queue int
}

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

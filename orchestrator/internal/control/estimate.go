package control

import (
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// An Estimate is what one end of a connection believes about its round trip. A
// transport waits Smoothed + max(4 × Variation, Floor) before it sends again.
type Estimate struct {
	Peer                       node.ID
	Smoothed, Variation, Floor time.Duration
}

// A Truth is what an estimate should settle at.
type Truth struct{ RoundTrip, Jitter time.Duration }

// Excess is how much longer the transport waits than it would if it knew the
// truth. The variation that jitter will cause anyway is no excess.
func (t Truth) Excess(e Estimate) time.Duration {
	return e.Smoothed - t.RoundTrip + max(4*e.Variation-max(e.Floor, 4*t.Jitter), 0)
}

// Tolerance is the most excess that a settled estimate may have. Its constant
// part allows for the time that a real host takes to answer.
func (t Truth) Tolerance() time.Duration { return max(4*time.Millisecond, t.RoundTrip/10) }

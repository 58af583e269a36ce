package stack

import (
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"

	"github.com/lossybench/lossybench/internal/base/clock"
)

// A virtualClock is gVisor's own, but reads virtual time faster. gVisor does so several times for each packet.
type virtualClock struct {
	tcpip.Clock
	stopwatch clock.Stopwatch
}

func newVirtualClock() *virtualClock {
	return &virtualClock{Clock: tcpip.NewStdClock(), stopwatch: clock.StartStopwatch(time.Now())}
}

func (c *virtualClock) NowMonotonic() tcpip.MonotonicTime {
	return tcpip.MonotonicTime{}.Add(c.stopwatch.Elapsed())
}

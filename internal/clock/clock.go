// Package clock is the one clock that all processes of a run share, and an
// alarm on it that is finer than Go's timers.
package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// Now reads the system's monotonic clock. Go's own reading will not do: it
// starts afresh in each process.
func Now() time.Duration {
	var now unix.Timespec
	if err := read(&now); err != nil {
		panic("reading the monotonic clock: " + err.Error())
	}
	return time.Duration(now.Nano())
}

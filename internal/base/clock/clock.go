// Package clock is the one clock that all processes of a run share, and an
// alarm on it that is finer than Go's timers.
package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// A Clock tells the time, and makes alarms. Its readings are positive.
type Clock interface {
	Now() time.Duration
	// NewAlarm returns an alarm that is not set.
	NewAlarm() (*Alarm, error)
}

// System is the machine's monotonic clock. Go's own reading will not do: it
// starts afresh in each process.
type System struct{}

// NewAlarm implements [Clock].
func (s System) NewAlarm() (*Alarm, error) { return newAlarm(s, newSystemTimer) }

// Now implements [Clock].
func (System) Now() time.Duration {
	var now unix.Timespec
	if err := read(&now); err != nil {
		panic("reading the monotonic clock: " + err.Error())
	}
	return time.Duration(now.Nano())
}

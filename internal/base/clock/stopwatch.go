package clock

import "time"

// A Stopwatch is [time.Since] for code that reads it for every packet. In virtual time Go has no
// monotonic reading, and time.Since then spends most of its time on checks for overflow.
type Stopwatch struct {
	start time.Time
	// startNanos is 0 if start has a monotonic reading.
	startNanos int64
}

// StartStopwatch counts from a time that was derived from [time.Now].
func StartStopwatch(start time.Time) Stopwatch {
	if start != start.Round(0) { // Only == sees the monotonic reading that Round strips.
		return Stopwatch{start: start}
	}
	return Stopwatch{startNanos: start.UnixNano()}
}

// Elapsed is the time since the start.
func (s *Stopwatch) Elapsed() time.Duration {
	if s.startNanos == 0 {
		return time.Since(s.start)
	}
	return time.Duration(time.Now().UnixNano() - s.startNanos)
}

package clock

// Go's timers wait in kqueue here, which takes nanoseconds.
func newSystemTimer(clock Clock, ring func()) (timer, error) { return newPortableTimer(clock, ring) }

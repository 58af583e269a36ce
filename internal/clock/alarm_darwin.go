package clock

// Go's timers wait in kqueue here, which takes nanoseconds.
func newSystemTimer(ring func()) (timer, error) { return newPortableTimer(ring) }

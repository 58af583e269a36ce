package clock

import "time"

// Virtual is the clock of a testing/synctest bubble, which jumps forward whenever
// all its goroutines are blocked. It may be used only inside one.
type Virtual struct{}

// virtualUptime is the clock's first reading.
const virtualUptime = time.Hour

// virtualOrigin is at first that long before the time at which every bubble starts.
var virtualOrigin = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC).Add(-virtualUptime)

// SetDate takes a new bubble forward to a date. A process that calls it must do so in each
// of its bubbles, and have only one at a time.
func (Virtual) SetDate(date time.Time) {
	time.Sleep(time.Until(date))
	virtualOrigin = time.Now().Add(-virtualUptime)
}

// Now implements [Clock].
func (Virtual) Now() time.Duration {
	return time.Duration(time.Now().UnixNano() - virtualOrigin.UnixNano())
}

// NewAlarm implements [Clock].
func (v Virtual) NewAlarm() (*Alarm, error) {
	return newAlarm(v, func(clock Clock, ring func()) (timer, error) {
		t, err := newPortableTimer(clock, ring)
		return lateTimer{t}, err
	})
}

// A lateTimer rings a nanosecond late, and so after all that happens at its time.
type lateTimer struct{ timer }

func (t lateTimer) set(at time.Duration) { t.timer.set(at + 1) }

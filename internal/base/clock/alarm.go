package clock

import "time"

// An Alarm wakes a goroutine at a time on the shared clock. On Linux it is good
// to tens of microseconds without spinning, where Go's timers may take a
// millisecond. One goroutine at a time may call its methods.
type Alarm struct {
	// C receives once the time has come. It may also receive for a time that
	// was since replaced, so read the clock again.
	C     <-chan struct{}
	timer timer
}

type timer interface {
	set(at time.Duration)
	close()
}

func newAlarm(clock Clock, newTimer func(clock Clock, ring func()) (timer, error)) (*Alarm, error) {
	c := make(chan struct{}, 1)
	timer, err := newTimer(clock, func() {
		select {
		case c <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return nil, err
	}
	return &Alarm{C: c, timer: timer}, nil
}

// Set replaces the alarm's time. A time that has passed rings at once.
func (a *Alarm) Set(at time.Duration) {
	if a.timer != nil {
		a.timer.set(at)
	}
}

// Close stops the alarm for good.
func (a *Alarm) Close() {
	if a.timer != nil {
		a.timer.close()
		a.timer = nil
	}
}

// A portableTimer is Go's own, for systems without timerfd.
type portableTimer struct {
	*time.Timer
	clock Clock
}

func newPortableTimer(clock Clock, ring func()) (timer, error) {
	t := time.AfterFunc(time.Hour, ring)
	t.Stop()
	return portableTimer{t, clock}, nil
}

func (t portableTimer) set(at time.Duration) { t.Reset(at - t.clock.Now()) }
func (t portableTimer) close()               { t.Stop() }

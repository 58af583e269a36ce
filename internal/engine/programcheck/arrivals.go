package programcheck

import (
	"cmp"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
)

const (
	// Events that are read less than burstGap apart came together.
	burstGap = 10 * time.Millisecond
	// A buffer that holds events for longer than tolerableWait would pass for an outage.
	tolerableWait = 500 * time.Millisecond
)

// arrivals are the times at which one node's operations without at_ns were read.
// A program that buffers its events reports them long after they happened.
type arrivals []burst

// A burst is some operations that were read together, after a wait without any.
type burst struct {
	first, last, wait, slowest time.Duration
	count                      int
}

func (a *arrivals) add(at, took, readyAt time.Duration) {
	before := cmp.Or(readyAt, at)
	if len(*a) > 0 {
		before = (*a)[len(*a)-1].last
	}
	if len(*a) == 0 || at-before >= burstGap {
		*a = append(*a, burst{first: at, wait: at - before})
	}
	b := &(*a)[len(*a)-1]
	b.last, b.slowest, b.count = at, max(b.slowest, took), b.count+1
}

// held says that the operations may have ended at any time in the wait, which
// neither they nor their reading can fill.
func (b burst) held() bool {
	return b.count > 1 && b.wait > 2*b.slowest && b.wait > 10*(b.last-b.first)
}

// start is when the operations began if the first of them were held, or else [era.Forever].
// The pace of the second burst is the better guide, since the first wait includes the program's start-up.
func (a arrivals) start() time.Duration {
	if !a[0].held() {
		return era.Forever
	}
	wait := a[0].wait
	if len(a) > 1 {
		wait = min(wait, a[1].wait*time.Duration(a[0].count)/time.Duration(a[1].count))
	}
	return a[0].first - wait
}

// mostlyLate says that most operations may have been held for too long to time an outage.
func (a arrivals) mostlyLate() bool {
	var late, all int
	for _, b := range a {
		all += b.count
		if b.held() && b.wait > tolerableWait {
			late += b.count
		}
	}
	return 2*late > all
}

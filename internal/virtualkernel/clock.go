//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"math"
	"sync/atomic"
	"time"

	"gvisor.dev/gvisor/pkg/hostarch"
	"gvisor.dev/gvisor/pkg/safemem"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/pkg/sentry/loader"
	"gvisor.dev/gvisor/pkg/sentry/pgalloc"
	sentrytime "gvisor.dev/gvisor/pkg/sentry/time"
	"gvisor.dev/gvisor/pkg/sentry/usage"

	"github.com/lossybench/lossybench/internal/base/clock"
)

// The vDSO's page has a counter, and then the same four words for each clock.
const (
	monotonicAt, realtimeAt = 8, 40
	// If the word at readyAt is zero, the vDSO makes a system call. Otherwise it adds to the time
	// at timeAt the processor's cycles since the count at cyclesAt, unless that is yet to come.
	readyAt, cyclesAt, timeAt = 0, 8, 16
)

// A machineClock gives the bubble's time to a kernel, and to its programs without a system call.
// CLOCK_MONOTONIC is the nodes' shared clock, as it is in real time.
type machineClock struct {
	keeper *kernel.Timekeeper
	vdso   *loader.VDSO
	// params is a page that no program sees. The keeper would overwrite the real one.
	params *kernel.VDSOParamPage
	page   safemem.Block
	// started is false while the keeper takes the reading that it will subtract from all others.
	started atomic.Bool
	// shown is the time on the page. polled says that a program waits by reading the clock, so each read must be seen.
	shown  atomic.Int64
	polled atomic.Bool
	// ahead is how far a fault has moved the wall clock.
	ahead atomic.Int64
}

func newMachineClock(memory *pgalloc.MemoryFile) (*machineClock, error) {
	vdso, err := loader.PrepareVDSO(memory)
	if err != nil {
		return nil, err
	}
	page, err := memory.MapInternal(vdso.ParamPage.FileRange(), hostarch.ReadWrite)
	if err != nil {
		return nil, err
	}
	unseen, err := memory.Allocate(hostarch.PageSize, pgalloc.AllocOpts{Kind: usage.System})
	if err != nil {
		return nil, err
	}
	c := &machineClock{keeper: kernel.NewTimekeeper(), vdso: vdso, params: kernel.NewVDSOParamPage(memory, unseen), page: page.Head()}
	c.setBoth(cyclesAt, math.MaxInt64)
	c.keeper.SetClocks(c, c.params)
	c.started.Store(true)
	return c, nil
}

// Update implements [sentrytime.Clocks].
func (*machineClock) Update() (monotonic sentrytime.Parameters, _ bool, realtime sentrytime.Parameters, _ bool) {
	return monotonic, false, realtime, false
}

// GetTime implements [sentrytime.Clocks].
func (c *machineClock) GetTime(id sentrytime.ClockID) (int64, error) {
	switch {
	case id == sentrytime.Realtime:
		return time.Now().UnixNano() + c.ahead.Load(), nil
	case c.started.Load():
		return int64(clock.Virtual{}.Now()), nil
	}
	return 0, nil
}

// show brings the page up to date. The time cannot change while a program runs.
func (c *machineClock) show() {
	now := time.Now().UnixNano()
	if c.shown.Load() == now || c.polled.Load() {
		return
	}
	c.set(realtimeAt+timeAt, now+c.ahead.Load())
	c.set(monotonicAt+timeAt, int64(clock.Virtual{}.Now()))
	c.setBoth(readyAt, 1)
	c.shown.Store(now)
}

// hide makes each read of the clock a system call, until the time changes.
func (c *machineClock) hide() { c.setBoth(readyAt, 0) }

// hideForGood spares a program that keeps polling the wait for [Host.findClockLoops].
func (c *machineClock) hideForGood() {
	c.polled.Store(true)
	c.hide()
}

func (c *machineClock) setBoth(offset int, value int64) {
	c.set(monotonicAt+offset, value)
	c.set(realtimeAt+offset, value)
}

func (c *machineClock) set(offset int, value int64) {
	_, _ = safemem.SwapUint64(c.page.DropFirst(offset), uint64(value)) // The page is ours, and mapped.
}

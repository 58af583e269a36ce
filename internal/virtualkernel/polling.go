//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"gvisor.dev/gvisor/pkg/errors/linuxerr"
	"gvisor.dev/gvisor/pkg/sentry/arch"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
)

// A program that waits by trying again and again would stop the clock, so such tries take time.
const (
	// After freePolls calls in a row that found nothing, each further one takes a share of the time that
	// its thread has polled so far. A short wait then ends on time, and a long one needs few calls.
	// A thread that has been charged before gets only freeRepolls.
	freePolls, freeRepolls, pollShare = 1000, 16, 32
	shortestPoll, longestPoll         = time.Microsecond, 100 * time.Microsecond
	// A node may start freeStarts programs at once, and then one in each startTime.
	freeStarts, startTime = 200, time.Millisecond
)

var (
	clockCalls = []string{"clock_gettime", "gettimeofday", "time", "times", "getrusage"}
	// lookCalls do no work. Even one that reports a ready file has found nothing, if no other call follows.
	lookCalls = []string{
		"sched_yield", "nanosleep", "clock_nanosleep", "poll", "ppoll", "select", "pselect6", "epoll_wait", "epoll_pwait", "epoll_pwait2",
		"getpid", "gettid", "getppid", "rt_sigprocmask",
	}
	// tryCalls have found nothing if they return zero.
	tryCalls = []string{"wait4", "waitid", "read", "kill"}
)

// polling is a thread's latest run of system calls that found nothing.
type polling struct {
	calls, charged atomic.Int64
	habitual       atomic.Bool
}

func (p *polling) end() {
	p.calls.Store(0)
	p.charged.Store(0)
}

// charge returns how long one more such call takes, which is at most longest.
func (p *polling) charge(longest time.Duration) time.Duration {
	calls := p.calls.Add(1)
	if calls <= freeRepolls || calls <= freePolls && !p.habitual.Load() {
		return 0
	}
	p.habitual.Store(true)
	cost := min(max(time.Duration(p.charged.Load())/pollShare, shortestPoll), longest)
	p.charged.Add(int64(cost))
	return cost
}

func chargePolls(call kernel.Syscall) kernel.SyscallFn {
	readsClock, tries := slices.Contains(clockCalls, call.Name), slices.Contains(tryCalls, call.Name)
	looks := readsClock || slices.Contains(lookCalls, call.Name)
	longest := longestPoll
	if readsClock {
		// Real work reads the clock too, and must not come out much slower than on a real processor.
		longest = shortestPoll
	}
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		m, called := machineOf(t), time.Now()
		caller := m.thread.Load()
		result, control, err := call.Fn(t, number, args)
		foundNothing := looks || tries && result == 0 && err == nil || isNotYet(err)
		waited := time.Since(called)
		if waited >= shortestPoll {
			caller.naps.end()
		} else if waited > 0 && foundNothing && result == 0 {
			m.spend(caller.naps.charge(longestPoll))
		}
		if !foundNothing || waited > 0 {
			caller.polling.end()
			return result, control, err
		}
		cost := caller.polling.charge(longest)
		if cost > 0 && readsClock {
			m.clock.hideForGood()
		}
		m.spend(cost)
		return result, control, err
	}
}

// isNotYet says that a call may succeed if it is made again later.
func isNotYet(err error) bool {
	return err != nil && (errors.Is(err, linuxerr.ErrWouldBlock) ||
		linuxerr.Equals(linuxerr.EAGAIN, err) || linuxerr.Equals(linuxerr.ETIMEDOUT, err) || linuxerr.Equals(linuxerr.ENOENT, err))
}

func chargeStart(original kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		result, control, err := original(t, number, args)
		if err == nil {
			m := machineOf(t)
			m.spend(m.starts.Reserve().Delay())
		}
		return result, control, err
	}
}

func (m *Machine) spend(cost time.Duration) {
	m.charged.Add(int64(cost))
	time.Sleep(cost)
}

// Charged implements [machine.Virtual].
func (m *Machine) Charged() time.Duration { return time.Duration(m.charged.Load()) }

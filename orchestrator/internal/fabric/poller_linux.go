package fabric

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// spinMargin is how early the thread wakes to spin, since waking an idle core
	// takes tens of microseconds.
	spinMargin = 120 * time.Microsecond
	// minWaitToSpin leaves the core to the nodes when packets come close together.
	minWaitToSpin = 4 * spinMargin
)

// An epoller waits in epoll. Its timer is a timerfd, which has no slack and which
// every kernel has. It locks no thread, since that adds a hand-over to each wake.
type epoller struct {
	now                func() time.Duration
	epoll, timer, bell int
	// load is /proc/loadavg, or -1 if that cannot be read.
	load int
	// alarm is when the timer rings for the deadline armedFor.
	armedFor, alarm time.Duration
	events          [256]unix.EpollEvent
	text            [128]byte
}

func newSystemPoller(now func() time.Duration) (poller, error) {
	p := &epoller{now: now, armedFor: never, alarm: never}
	var errs [3]error
	p.epoll, errs[0] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	p.timer, errs[1] = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	p.bell, errs[2] = unix.Eventfd(0, unix.EFD_CLOEXEC)
	p.load, _ = unix.Open("/proc/loadavg", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err := cmp.Or(errs[0], errs[1], errs[2], p.add(p.timer, 0), p.add(p.bell, 0)); err != nil {
		p.close()
		return nil, fmt.Errorf("making the fabric's poller: %w", err)
	}
	return p, nil
}

func (p *epoller) add(fd, node int) error {
	return unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: int32(node)})
}

func (p *epoller) watch(fd, node int) (func(), error) {
	return func() {
		// Another copy of the descriptor would otherwise keep it in the set.
		_ = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_DEL, fd, nil)
		unix.Close(fd)
	}, p.add(fd, node)
}

func (p *epoller) wait(deadline time.Duration, ready []int) ([]int, error) {
	block, err := p.arm(deadline)
	if err != nil {
		return nil, fmt.Errorf("setting the fabric's timer: %w", err)
	}
	timeout := 0
	if block {
		timeout = -1
	}
	n, err := unix.EpollWait(p.epoll, p.events[:], timeout)
	if err != nil && !errors.Is(err, unix.EINTR) {
		return nil, fmt.Errorf("waiting for packets: %w", err)
	}
	for _, event := range p.events[:max(n, 0)] {
		if event.Fd != 0 {
			ready = append(ready, int(event.Fd))
		}
	}
	return ready, nil
}

// arm says whether to block, and then has the timer set to end the wait.
func (p *epoller) arm(deadline time.Duration) (block bool, err error) {
	now := p.now()
	switch {
	case deadline <= now:
		return false, nil
	case deadline == never, deadline == p.armedFor && now < p.alarm:
		return true, nil
	case deadline == p.armedFor && p.coreIsFree():
		return false, nil
	}
	p.armedFor, p.alarm = deadline, deadline
	if deadline-now >= minWaitToSpin {
		p.alarm -= spinMargin
	}
	return true, unix.TimerfdSettime(p.timer, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(p.alarm - now))}, nil)
}

// coreIsFree says that a core would stay idle even while this thread spins. The
// file's fourth field starts with the number of threads that want one.
func (p *epoller) coreIsFree() bool {
	n, _ := unix.Pread(p.load, p.text[:], 0)
	text, _, found := bytes.Cut(p.text[:max(n, 0)], []byte("/"))
	running := 0
	for _, digit := range text[bytes.LastIndexByte(text, ' ')+1:] {
		running = 10*running + int(digit-'0')
	}
	return found && running < runtime.NumCPU()
}

func (p *epoller) wake() {
	_, _ = unix.Write(p.bell, []byte{1, 0, 0, 0, 0, 0, 0, 1}) // Any count but zero, in either byte order.
}

func (p *epoller) close() {
	for _, fd := range []int{p.epoll, p.timer, p.bell, p.load} {
		if fd >= 0 {
			unix.Close(fd)
		}
	}
}

package fabric

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Waking an idle core takes tens of microseconds. So while no other thread lacks
// one, the poller spins: from some time before a deadline, and for some time after
// a round, in which a node usually answers.
type spinTimes struct{ before, after time.Duration }

var (
	ordinarySpin = spinTimes{before: 200 * time.Microsecond, after: 300 * time.Microsecond}
	// Beside spinners no core looks idle, so the node that answers may be waiting for the poller's.
	awakeSpin = spinTimes{before: 60 * time.Microsecond}
)

// Go preempts a goroutine that has not yielded for 10 ms, at any moment, and its monitor
// thread then polls beside the nodes. So the poller yields when it has nothing to do.
const yieldPeriod = 3 * time.Millisecond

// The timer and the bell stand in the epoll set under numbers that no node has.
const (
	timerEvent = 0
	bellEvent  = -1
)

// An epoller waits in epoll. Its timer is a timerfd, which has no slack and which
// every kernel has. It locks no thread, since that adds a hand-over to each wake.
type epoller struct {
	now                func() time.Duration
	epoll, timer, bell int
	// load is /proc/loadavg, or -1 if that cannot be read.
	load int
	// cores is less than the machine has under a container's CPU quota.
	cores int
	// spinners count as running, but give way to any other thread.
	spinners int
	spin     spinTimes
	// alarm is when the timer rings.
	alarm, yielded time.Duration
	events         [256]unix.EpollEvent
	text           [128]byte
}

func newSystemPoller(now func() time.Duration, spinners int) (poller, error) {
	p := &epoller{now: now, cores: runtime.GOMAXPROCS(0), spinners: spinners, spin: ordinarySpin, alarm: never}
	if spinners > 0 {
		p.spin = awakeSpin
	}
	var errs [3]error
	p.epoll, errs[0] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	p.timer, errs[1] = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	p.bell, errs[2] = unix.Eventfd(0, unix.EFD_CLOEXEC)
	p.load, _ = unix.Open("/proc/loadavg", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err := cmp.Or(errs[0], errs[1], errs[2], p.add(p.timer, timerEvent), p.add(p.bell, bellEvent)); err != nil {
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
	for began, rung := p.now(), false; ; {
		timeout, now := 0, p.now()
		wantsSpin := deadline-now <= p.spin.before || now-began < p.spin.after
		if now < deadline && (!wantsSpin || !p.maySpin()) {
			if err := p.arm(deadline, now); err != nil {
				return nil, fmt.Errorf("setting the fabric's timer: %w", err)
			}
			if timeout = -1; now-p.yielded > yieldPeriod && deadline-now > time.Millisecond {
				p.yielded = now
				runtime.Gosched()
			}
		}
		n, err := unix.EpollWait(p.epoll, p.events[:], timeout)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return nil, fmt.Errorf("waiting for packets: %w", err)
		}
		for _, event := range p.events[:max(n, 0)] {
			if rung = rung || event.Fd == bellEvent; event.Fd > 0 {
				ready = append(ready, int(event.Fd))
			}
		}
		if rung || len(ready) > 0 || p.now() >= deadline {
			return ready, nil
		}
	}
}

// arm has the timer ring by a deadline that is still to come.
func (p *epoller) arm(deadline, now time.Duration) error {
	alarm := deadline
	if deadline-now > 2*p.spin.before {
		alarm -= p.spin.before
	}
	if deadline == never || alarm == p.alarm {
		return nil
	}
	p.alarm = alarm
	return unix.TimerfdSettime(p.timer, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(alarm - now))}, nil)
}

// maySpin says that there is a core for each thread that wants one, this one
// included. Their number starts the file's fourth field.
func (p *epoller) maySpin() bool {
	n, _ := unix.Pread(p.load, p.text[:], 0)
	text, _, found := bytes.Cut(p.text[:max(n, 0)], []byte("/"))
	running := 0
	for _, digit := range text[bytes.LastIndexByte(text, ' ')+1:] {
		running = 10*running + int(digit-'0')
	}
	return found && running-p.spinners <= p.cores
}

func (p *epoller) wake() {
	_, _ = unix.Write(p.bell, binary.NativeEndian.AppendUint64(nil, 1))
}

func (p *epoller) close() {
	for _, fd := range []int{p.epoll, p.timer, p.bell, p.load} {
		if fd >= 0 {
			unix.Close(fd)
		}
	}
}

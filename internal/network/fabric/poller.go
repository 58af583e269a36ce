package fabric

import (
	"os"
	"sync"
	"time"
)

// A poller waits for devices and for the time. It is edge-triggered: having
// named a node, it need not do so again until the device has been read dry.
type poller interface {
	// watch takes a non-blocking descriptor, which the function it returns closes.
	watch(fd, node int) (closeDevice func(), err error)
	// wait appends the nodes that may have input. It returns by the deadline,
	// which is on the fabric's clock, and may return early with none.
	wait(deadline time.Duration, ready []int) ([]int, error)
	// wake ends the current or the next wait.
	wake()
	close()
}

// A portablePoller uses only Go's own poller and timers.
type portablePoller struct {
	now    func() time.Duration
	timer  *time.Timer
	signal chan struct{}

	mu    sync.Mutex
	ready []int
}

func newPortablePoller(now func() time.Duration) *portablePoller {
	return &portablePoller{now: now, timer: time.NewTimer(never), signal: make(chan struct{}, 1)}
}

func (p *portablePoller) watch(fd, node int) (func(), error) {
	file := os.NewFile(uintptr(fd), "device")
	raw, _ := file.SyscallConn() // Only a nil file fails.
	go func() {
		// This calls back now and at each new input, until the file is closed.
		_ = raw.Read(func(uintptr) bool {
			p.name(node)
			return false
		})
	}()
	return func() { file.Close() }, nil
}

// name says that a node has input.
func (p *portablePoller) name(node int) {
	p.mu.Lock()
	p.ready = append(p.ready, node)
	p.mu.Unlock()
	p.wake()
}

func (p *portablePoller) wait(deadline time.Duration, ready []int) ([]int, error) {
	p.sleep(deadline)
	return p.takeReady(ready), nil
}

func (p *portablePoller) sleep(deadline time.Duration) {
	if left := deadline - p.now(); left > 0 {
		p.timer.Reset(left)
		select {
		case <-p.signal:
		case <-p.timer.C:
		}
	}
}

func (p *portablePoller) takeReady(ready []int) []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	ready, p.ready = append(ready, p.ready...), p.ready[:0]
	return ready
}

func (p *portablePoller) wake() {
	select {
	case p.signal <- struct{}{}:
	default:
	}
}

func (p *portablePoller) close() { p.timer.Stop() }

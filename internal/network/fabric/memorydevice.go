package fabric

import (
	"errors"
	"slices"
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip/header"
)

// A MemoryDevice joins a stack in this process to a fabric that has [Config.Settle].
type MemoryDevice struct {
	// Deliver hands the node a packet, which is valid only during the call.
	// Closed is called when the fabric lets go of the device.
	Deliver func(ip []byte)
	Closed  func()
	// Hold, if set, keeps the node's programs from running during a burst of TCP packets. They
	// then read it at once, which needs far fewer system calls.
	Hold func(bool)

	mu     sync.Mutex
	node   int
	poller *virtualPoller
	// sent holds frames, each as long as its IP header says.
	sent      []byte
	answering answeringFlows
}

// Send copies one packet from the node. Any goroutine may call it.
func (d *MemoryDevice) Send(ip []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.poller == nil {
		return
	}
	if len(d.sent) == 0 {
		d.poller.name(d.node)
		d.sent = d.poller.buffer()
	}
	d.sent = append(d.sent, make([]byte, frameHeader)...)
	d.sent = append(d.sent, ip...)
}

func (d *MemoryDevice) open(node int, p poller) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	virtual, ok := p.(*virtualPoller)
	if !ok {
		return errors.New("a device in memory needs a fabric in virtual time")
	}
	d.node, d.poller, d.answering = node, virtual, answeringFlows{}
	return nil
}

func (d *MemoryDevice) read(f *Fabric, from *port) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for rest := d.sent; len(rest) > 0; {
		var fr frame
		fr, rest = cutFrame(rest)
		if fr.destination() == from.node || header.IsV4LoopbackAddress(fr.ip().DestinationAddress()) {
			d.poller.arrive(d, fr)
		} else if !d.answering.piggybacks(fr, rest) {
			f.admit(from, fr, f.now())
		}
	}
	d.poller.recycle(d.sent)
	d.sent = nil
	f.release()
	return false
}

func (d *MemoryDevice) write(fr frame) bool {
	d.poller.arrive(d, fr)
	return true
}

func (*MemoryDevice) flush() bool { return true }

func (d *MemoryDevice) close() {
	d.mu.Lock()
	d.poller, d.sent = nil, nil
	d.mu.Unlock()
	d.Closed()
}

// A virtualPoller orders what happens within one instant of virtual time, so that
// a seed repeats: first all timers, then the packets one by one, each with all that
// it causes. It delivers them while it waits, when the fabric is not locked.
type virtualPoller struct {
	*portablePoller
	settle func()
	// Only the fabric's goroutine touches these. The arrivals' packets follow each other in arrived.
	arrivals []arrival
	arrived  []byte
	// spare holds buffers for the devices, since ten thousand must not each keep their own. mu guards it.
	spare [][]byte
}

// mostSpare is enough for the nodes that send in one instant of a steady load.
const mostSpare = 16

func (p *virtualPoller) buffer() (empty []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.spare) - 1; last >= 0 {
		empty, p.spare = p.spare[last], p.spare[:last]
	}
	return empty
}

func (p *virtualPoller) recycle(buffer []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.spare) < mostSpare {
		p.spare = append(p.spare, buffer[:0])
	}
}

type arrival struct {
	to   *MemoryDevice
	size int
	tcp  bool
}

// startsBurst says that a program need not see this packet before the next. A burst of datagrams could overflow its socket.
func (a arrival) startsBurst(later []arrival) bool {
	return a.tcp && len(later) > 0 && later[0].tcp && later[0].to == a.to
}

func (p *virtualPoller) arrive(to *MemoryDevice, fr frame) {
	ip := fr.ip()
	p.arrivals = append(p.arrivals, arrival{to, len(ip), ip.TransportProtocol() == header.TCPProtocolNumber})
	p.arrived = append(p.arrived, ip...)
}

func (p *virtualPoller) wait(deadline time.Duration, ready []int) ([]int, error) {
	// With arrivals, no time has passed since the last wait, and the round has woken nobody.
	if len(p.arrivals) == 0 {
		p.sleep(deadline)
		p.settle()
	}
	rest := p.arrived
	for i, a := range p.arrivals {
		if a.to.Hold != nil {
			a.to.Hold(true)
		}
		a.to.Deliver(rest[:a.size])
		if a.to.Hold != nil {
			a.to.Hold(a.startsBurst(p.arrivals[i+1:]))
		}
		rest = rest[a.size:]
		p.settle()
	}
	p.arrivals, p.arrived = p.arrivals[:0], p.arrived[:0]
	// The round that follows sees all that a signal could announce.
	select {
	case <-p.signal:
	default:
	}
	ready = p.takeReady(ready)
	slices.Sort(ready)
	return ready, nil
}

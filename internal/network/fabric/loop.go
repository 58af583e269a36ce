package fabric

import (
	"time"

	"github.com/lossybench/lossybench/internal/base/timeheap"
	"github.com/lossybench/lossybench/internal/reports"
)

const (
	never = timeheap.Never
	// flushRetry is how soon a full stream is tried again, if nothing else happens.
	flushRetry = time.Millisecond
	// maxInFlight bounds the memory of the packets that wait to be due. Any more
	// are dropped, and counted as the host's doing.
	maxInFlight = 1 << 30
)

func (f *Fabric) run() {
	defer close(f.stopped)
	var ready []int
	for deadline := never; ; {
		var err error
		ready, err = f.poller.wait(deadline, ready[:0])
		f.mu.Lock()
		if f.failure = err; f.closed || err != nil {
			f.mu.Unlock()
			return
		}
		deadline = f.round(ready)
		f.mu.Unlock()
	}
}

// round does a bounded amount of work, and returns when there will be more.
func (f *Fabric) round(ready []int) time.Duration {
	start := f.now()
	for _, node := range ready {
		if p := f.ports[node]; p != nil && !p.readable {
			p.readable, p.readableSince = true, start
			f.readable = append(f.readable, p)
		}
	}
	f.release()
	f.flush()
	remaining := f.readable[:0]
	for _, p := range f.readable {
		if p.readable = !p.detached && p.read(f, p); p.readable {
			remaining = append(remaining, p)
		}
	}
	f.readable = remaining
	f.deliverForged()
	f.flush()

	next := f.deadline()
	switch {
	case len(f.readable) > 0:
		return 0
	case len(f.unflushed) > 0:
		return min(next, f.now()+flushRetry)
	case next == never && f.capture != nil:
		_ = f.capture.flush() // Close reports it.
	}
	return next
}

// deadline is when the packets in flight next need the loop.
func (f *Fabric) deadline() time.Duration { return min(f.schedule.Next(), f.paths.events.deadline()) }

// admit takes a frame that a node sent. Every other node gets its own copy of a
// multicast or broadcast, over its own link.
func (f *Fabric) admit(from *port, fr frame, now time.Duration) {
	to := fr.destination()
	if to >= 1 && to <= f.config.Nodes {
		f.admitTo(from, to, fr, now)
	} else if to == everyNode {
		// keep may give away the scratch buffer, which later copies still need.
		original := append(f.buffers.take(len(fr))[:0], fr...)
		for to := 1; to <= f.config.Nodes; to++ {
			if to != from.node {
				f.admitTo(from, to, original, now)
			}
		}
		f.buffers.give(original)
	}
}

// admitTo decides the fate of each wire packet in a frame.
func (f *Fabric) admitTo(from *port, to int, fr frame, now time.Duration) {
	b := fr.batch()
	path := f.paths.between(from.node, to)
	counts := &f.stats.Packets
	counts.Sent += int64(b.count)
	f.stats.Offloaded = f.stats.Offloaded || b.count > 1
	var number int32
	if f.recorder != nil {
		number = f.recorder.enter(path, b, now)
	}
	if f.firewall.stops(path, fr, false) || path.direct.cut || path.route.hops == nil || f.ports[to] == nil {
		counts.FaultDrops += int64(b.count)
		if number != 0 {
			f.recorder.end(number, int32(b.count), reports.DropFault, now)
		}
		return
	}

	f.advance(now)
	limited := b.count > 1 && path.route.limits()
	f.fates = f.fates[:0]
	whole := !limited
	for range b.count {
		fate := path.direct.draw()
		if fate.copies == 0 {
			counts.Lost++
		}
		f.fates = append(f.fates, fate)
		whole = whole && fate == f.fates[0] && fate.copies == 1
	}
	if number != 0 {
		f.recordLosses(&path.direct, number, now)
	}
	waiting := packet{path: path, route: path.route, number: number, unread: now - from.readableSince}
	if whole {
		waiting.fate, waiting.count, waiting.frame = f.fates[0], int32(b.count), f.keep(fr)
		f.enter(&waiting, now)
		return
	}
	serials := f.takeSerials(b.count)
	if !limited {
		serials = 0
	}
	for i, fate := range f.fates {
		if fate.copies > 0 {
			waiting.fate = fate
			one := f.wirePacket(waiting, b, i, serials)
			f.enter(&one, now)
		}
	}
}

// takeSerials returns the first of some serials, which follow no others.
func (f *Fabric) takeSerials(count int) uint64 {
	first := f.serials + 2
	f.serials += uint64(count) + 1
	return first
}

// wirePacket splits one packet from a batch. It can be joined again if firstSerial is not 0.
func (f *Fabric) wirePacket(p packet, b batch, i int, firstSerial uint64) packet {
	p.count, p.frame = 1, b.segment(f.buffers.take(frameHeader+b.wireSize(i)), i)
	if p.number != 0 {
		p.number += int32(i)
	}
	if firstSerial != 0 {
		p.serial = firstSerial + uint64(i)
	}
	return p
}

// keep moves a frame out of the scratch buffer, or gives a large one the buffer itself.
func (f *Fabric) keep(fr frame) frame {
	kept := f.buffers.take(len(fr))
	if cap(kept) == largestBuffer && &fr[0] == &f.scratch[0] {
		f.scratch = kept[:largestBuffer]
		return fr
	}
	copy(kept, fr)
	return kept
}

func (f *Fabric) enter(p *packet, now time.Duration) {
	if f.buffers.inUse > maxInFlight {
		f.drop(*p, &f.stats.Packets.HostDrops, reports.DropHost, now)
		return
	}
	uplink := p.route.hops[0]
	if !uplink.limits() && uplink.meter == nil {
		p.next = directHop // This saves most networks a step.
	}
	f.forward(p, now)
}

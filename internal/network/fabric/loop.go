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
	f.flush()

	next := min(f.schedule.Next(), f.paths.departures.Next())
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
	if path.cut || f.ports[to] == nil {
		if counts.FaultDrops += int64(b.count); number != 0 {
			f.recorder.end(number, int32(b.count), reports.DropFault, now)
		}
		return
	}

	f.advance(now)
	limited := path.uplink.limits() || path.limit.limits() || path.downlink.limits()
	f.fates = f.fates[:0]
	whole := b.count == 1 || !limited
	for range b.count {
		fate := path.draw()
		if fate.copies == 0 {
			counts.Lost++
		}
		f.fates = append(f.fates, fate)
		whole = whole && fate == f.fates[0] && fate.copies == 1
	}
	if number != 0 {
		f.recordLosses(path, number, now)
	}
	waiting := packet{path: path, number: number, unread: now - from.readableSince}
	if whole {
		waiting.fate, waiting.count, waiting.frame = f.fates[0], int32(b.count), f.keep(fr)
		f.enter(waiting, now)
		return
	}
	for i, fate := range f.fates {
		if fate.copies == 0 {
			continue
		}
		if waiting.fate, waiting.count = fate, 1; number != 0 {
			waiting.number = number + int32(i)
		}
		waiting.frame = b.segment(f.buffers.take(frameHeader+b.wireSize(i)), i)
		if limited && b.count > 1 {
			waiting.serial = f.serials + 2 + uint64(i)
		}
		f.enter(waiting, now)
	}
	f.serials += uint64(b.count) + 1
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

func (f *Fabric) enter(p packet, now time.Duration) {
	if f.buffers.inUse > maxInFlight {
		f.drop(p, &f.stats.Packets.HostDrops, reports.DropHost, now)
		return
	}
	f.forward(p, nil, now)
}

// launch schedules the arrival of a packet whose last bit has been sent.
func (f *Fabric) launch(p packet, sent time.Duration) {
	if f.config.Settle != nil {
		// quic-go ignores a round trip of zero, and would go on assuming 100 ms.
		p.fate.delay = max(p.fate.delay, time.Nanosecond)
	}
	if p.due = p.path.arrival(sent, p.fate); p.number != 0 {
		f.recorder.launch(p, sent)
	}
	f.fly(p)
	if p.fate.copies > 1 {
		f.stats.Packets.Duplicated++
		p.frame = append(f.buffers.take(len(p.frame))[:0], p.frame...)
		f.fly(p)
	}
}

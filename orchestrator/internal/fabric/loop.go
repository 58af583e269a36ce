package fabric

import (
	"math"
	"time"
)

const (
	never = time.Duration(math.MaxInt64)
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
		if p.readable = !p.detached && f.read(p); p.readable {
			remaining = append(remaining, p)
		}
	}
	f.readable = remaining
	f.flush()

	next := f.schedule.next()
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

// admit decides the fate of each wire packet in a frame that a node sent.
func (f *Fabric) admit(from *port, fr frame, now time.Duration) {
	to := fr.destination()
	if to < 1 || to > f.config.Nodes {
		return
	}
	b := fr.batch()
	path := f.paths.between(from.node, to)
	counts := &f.stats.Packets
	counts.Sent += int64(b.count)
	f.stats.Offloaded = f.stats.Offloaded || b.count > 1
	if path.cut || f.ports[to] == nil {
		counts.FaultDrops += int64(b.count)
		return
	}

	f.fates = f.fates[:0]
	whole := true
	for i := range b.count {
		fate := path.decide(now, b.wireSize(i), counts)
		f.fates = append(f.fates, fate)
		whole = whole && fate == f.fates[0] && fate.copies == 1
	}
	waiting := packet{path: path, unread: now - from.readableSince}
	if whole {
		waiting.due, waiting.count = f.fates[0].due, b.count
		waiting.frame = f.keep(fr)
		f.enqueue(waiting)
		return
	}
	for i, fate := range f.fates {
		for range fate.copies {
			waiting.due, waiting.count = fate.due, 1
			waiting.frame = b.segment(f.buffers.take(frameHeader+b.wireSize(i)), i)
			f.enqueue(waiting)
		}
	}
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

func (f *Fabric) enqueue(p packet) {
	if f.buffers.inUse > maxInFlight {
		f.stats.Packets.HostDrops += int64(p.count)
		f.buffers.give(p.frame)
		return
	}
	f.schedule.push(p)
}

// release delivers the packets that are due.
func (f *Fabric) release() {
	for f.schedule.next() != never {
		now := f.now()
		if f.schedule.next() > now {
			return
		}
		p := f.schedule.pop()
		f.deliver(p, now)
		f.buffers.give(p.frame)
	}
}

func (f *Fabric) deliver(p packet, now time.Duration) {
	to, count := f.ports[p.path.to], int64(p.count)
	if to == nil || f.paths.isCut(p.path) {
		f.stats.Packets.FaultDrops += count
		return
	}
	if !f.write(to, p.frame) {
		f.stats.Packets.HostDrops += count
		return
	}
	late := p.unread + now - p.due
	f.delivered += count
	f.lateness += float64(late) * float64(count)
	f.stats.MaxLateness = max(f.stats.MaxLateness, late)
	if f.capture != nil {
		f.capture.record(p.frame, now)
	}
}

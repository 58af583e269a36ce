package fabric

import (
	"cmp"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

// advance moves packets from hop to hop, each at its own time, up to now.
// It must precede anything that looks at a queue or changes a hop.
func (f *Fabric) advance(now time.Duration) {
	for events := &f.paths.events; events.next() <= now; {
		event := events.pop()
		switch h := event.hop; {
		case h == nil:
			f.land(&event)
		case h.busy && event.order == h.departure:
			f.depart(h, event.due)
		case h.cross.rate > 0 && event.order == h.cross.arrival:
			h.admitCrossTraffic(event.due)
		}
	}
}

// land takes on a packet that has come to the far end of a hop.
func (f *Fabric) land(p *packet) {
	left := p.route.hops[p.next-1]
	if left.isEdge && left.cut {
		f.dropAt(left, *p, &f.stats.Packets.FaultDrops, reports.DropFault, p.due)
		return
	}
	f.forward(p, p.due)
}

// forward takes a packet along its route, until it has to wait.
func (f *Fabric) forward(p *packet, now time.Duration) {
	for {
		h := p.route.hops[p.next]
		if p.count > 1 && (h.limits() || h.isEdge && h.isRandom) {
			f.split(*p, now)
			return
		}
		p.next++
		if h.isEdge && !f.enterEdge(h, p, now) {
			return
		}
		if h.limits() {
			h.enqueue(*p, now)
			return
		}
		if !f.launch(h, p, now) {
			return
		}
	}
}

// split forwards the wire packets of a batch one by one.
func (f *Fabric) split(p packet, now time.Duration) {
	b := p.frame.batch()
	serials := f.takeSerials(b.count)
	for i := range b.count {
		one := f.wirePacket(p, b, i, serials)
		f.forward(&one, now)
	}
	f.buffers.give(p.frame)
}

// enterEdge draws a packet's fate on an edge, and says whether the packet goes on.
func (f *Fabric) enterEdge(h *hop, p *packet, now time.Duration) bool {
	if h.cut {
		f.dropAt(h, *p, &f.stats.Packets.FaultDrops, reports.DropFault, now)
		return false
	}
	p.fate = fate{copies: 1, delay: h.model.Delay}
	if h.isRandom {
		p.fate = h.draw()
	}
	if p.fate.copies == 0 {
		f.dropAt(h, *p, &f.stats.Packets.Lost, h.causeOfLoss(), now)
	}
	return p.fate.copies > 0
}

func (f *Fabric) depart(h *hop, now time.Duration) {
	p := h.depart(now)
	if p.isCrossTraffic() {
		return
	}
	p.queued += now - p.due
	if p.number != 0 {
		f.recorder.waited(&p, h, now-p.due)
	}
	if h.isEdge && h.cut {
		f.dropAt(h, p, &f.stats.Packets.FaultDrops, reports.DropFault, now)
	} else if f.launch(h, &p, now) {
		f.forward(&p, now)
	}
}

// launch starts the delay of a packet whose last bit has been sent. It says whether
// the packet is at the next hop already, and is the caller's to forward.
func (f *Fabric) launch(h *hop, p *packet, sent time.Duration) bool {
	if h.isEdge || h.meter != nil {
		h.countCarried(p)
	}
	if p.next == directHop {
		return true // An uplink has no delay.
	}
	if int(p.next) == len(p.route.hops) {
		p.due = sent
		f.noteLaunch(p)
		f.schedule.push(*p)
		return false
	}
	if f.config.Settle != nil && p.route.delay == 0 && !h.isEdge {
		// quic-go ignores a round trip of zero, and would go on assuming 100 ms.
		p.fate.delay = max(p.fate.delay, time.Nanosecond)
	}
	p.due = h.arrival(sent, p.fate)
	f.noteLaunch(p)
	if p.due == sent && h.heldUntil < sent && p.fate.copies == 1 {
		return true
	}
	f.fly(h, p)
	// Duplicates that are duplicated again at each edge must not fill the memory.
	if p.fate.copies > 1 && f.buffers.inUse <= maxInFlight {
		f.stats.Packets.Duplicated++
		p.frame = append(f.buffers.take(len(p.frame))[:0], p.frame...)
		f.fly(h, p)
	}
	return false
}

func (f *Fabric) noteLaunch(p *packet) {
	if p.number != 0 {
		f.recorder.launch(p)
	}
}

// fly holds a packet until a hop's delay is over. If more is to happen to it, the packet
// waits among the events, so that each hop sees its packets in order of time.
func (f *Fabric) fly(h *hop, p *packet) {
	next := p.route.hops[p.next]
	if !h.isEdge && !next.isEdge && !next.limits() {
		f.schedule.push(*p)
		return
	}
	h.heldUntil = h.lastDue
	f.paths.events.push(p, next.leastDelay)
}

// discard takes a packet that a hop's queue has dropped.
func (f *Fabric) discard(h *hop, p packet, cause string, now time.Duration) {
	if p.isCrossTraffic() {
		return
	}
	if h.meter != nil {
		h.meter.drops++
	}
	f.dropAt(h, p, &f.stats.Packets.QueueDrops, cause, now)
	if cause == reports.DropQueue {
		drain := time.Duration(h.queueBytes * h.perByte)
		f.stats.BriefestOverflow = min(cmp.Or(f.stats.BriefestOverflow, drain), drain)
	}
}

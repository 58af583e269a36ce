package fabric

import (
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

// release delivers the packets that are due. Those that fall due meanwhile wait
// for the next call, so that a fabric that is behind still reads.
func (f *Fabric) release() {
	now := f.now()
	f.advance(now)
	for f.schedule.Next() <= now {
		f.collect(f.schedule.Pop())
	}
	for _, to := range f.collecting {
		f.deliverRun(to)
	}
	f.collecting = f.collecting[:0]
}

// A run is consecutive packets of one batch that are all due, joined again. A
// write for each is more than a core can do at some hundreds of Mbit/s.
type run struct {
	// packet has the first's due time, and the last's serial.
	packet
	// dueLater sums how much later than the first the others were due.
	dueLater time.Duration
}

// collect delivers a packet, or keeps it in case the next of its batch is due too.
func (f *Fabric) collect(p packet) {
	to := f.ports[p.path.to]
	if to == nil || f.paths.isCut(p.path) || f.firewall.stops(p.path, p.frame, true) {
		f.drop(p, &f.stats.Packets.FaultDrops, reports.DropFault, p.due)
		return
	}
	if r := &to.run; r.count > 0 && p.serial == r.serial+1 {
		f.extend(r, p)
		return
	}
	f.deliverRun(to)
	if to.run = (run{packet: p}); p.serial == 0 {
		f.deliverRun(to)
	} else {
		f.collecting = append(f.collecting, to)
	}
}

func (f *Fabric) extend(r *run, p packet) {
	if r.count == 1 {
		first := r.frame
		r.frame = append(f.buffers.take(largestBuffer)[:0], first...)
		f.buffers.give(first)
	}
	r.frame = r.frame.join(p.frame)
	r.count, r.serial, r.dueLater = r.count+1, p.serial, r.dueLater+p.due-r.due
	f.buffers.give(p.frame)
}

func (f *Fabric) deliverRun(to *port) {
	r := to.run
	if r.count == 0 {
		return
	}
	to.run.count = 0
	now := f.now()
	if !f.write(to, r.frame) {
		f.drop(r.packet, &f.stats.Packets.HostDrops, reports.DropHost, now)
		return
	}
	defer f.buffers.give(r.frame)
	if r.number != 0 {
		f.recorder.end(r.number, r.count, "", now)
	}
	late := r.unread + now - r.due
	f.delivered += int64(r.count)
	f.lateness += float64(late)*float64(r.count) - float64(r.dueLater)
	f.stats.MaxLateness = max(f.stats.MaxLateness, late)
	if f.capture != nil {
		f.capture.record(r.frame, now)
	}
}

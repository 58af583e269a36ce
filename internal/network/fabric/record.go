package fabric

import (
	"time"

	"gvisor.dev/gvisor/pkg/tcpip/header"

	"github.com/lossybench/lossybench/internal/base/wirelog"
	"github.com/lossybench/lossybench/internal/reports"
)

// maxRecorded is how many packets of one trial a recorder holds.
const maxRecorded = 200_000

// A recorder notes the fate of each wire packet, for a trace.
type recorder struct {
	// shift turns the fabric's time into that of the run's clock.
	shift   time.Duration
	packets wirelog.Packets
	// first is the number of packets.List[0]. Numbers start at 1 and run on, since
	// a packet may outlive its trial.
	first       int32
	connections map[direction]*sequence
}

// A direction is one half of a TCP connection.
type direction struct {
	from, to         int
	fromPort, toPort uint16
}

// A sequence turns a direction's sequence numbers, which wrap, into offsets.
type sequence struct {
	opened  time.Duration
	initial uint32
	latest  int64
}

func newRecorder(shift time.Duration) *recorder {
	return &recorder{shift: shift, first: 1, connections: map[direction]*sequence{}}
}

// Recorded returns the packets since the last [Fabric.Impair], and stops recording
// until the next. It needs [Config.Record].
func (f *Fabric) Recorded() wirelog.Packets {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.recorder == nil {
		return wirelog.Packets{}
	}
	f.advance(f.now())
	return f.recorder.take()
}

func (r *recorder) take() (taken wirelog.Packets) {
	taken, r.packets = r.packets, wirelog.Packets{}
	r.first += int32(len(taken.List))
	return taken
}

func (r *recorder) begin(now time.Duration) {
	r.take()
	r.packets.Began = now + r.shift
}

// enter returns the number of a batch's first packet, or 0 if it is not recorded.
func (r *recorder) enter(p *path, b batch, now time.Duration) int32 {
	now += r.shift
	ip := b.frame.ip()
	record, headers := wirelog.Packet{From: p.from, To: p.to, Entered: now}, int(ip.HeaderLength())
	if ip.TransportProtocol() == header.TCPProtocolNumber && len(ip) >= headers+header.TCPMinimumSize {
		tcp := header.TCP(ip[headers:])
		record.Segment = r.follow(p, tcp, now)
		headers += int(tcp.DataOffset())
	} else {
		headers += header.UDPMinimumSize
	}
	log := &r.packets
	if log.Full == 0 && len(log.List)+b.count > maxRecorded {
		log.Full = now
	}
	if log.Began == 0 || log.Full != 0 {
		return 0
	}
	number := r.first + int32(len(log.List))
	for i := range b.count {
		record.Bytes = b.wireSize(i)
		record.Payload = max(record.Bytes-headers, 0)
		log.List = append(log.List, record)
		if record.Segment.FromPort != 0 {
			record.Segment.Sequence += uint32(record.Payload)
			record.Segment.Offset += int64(record.Payload)
		}
	}
	return number
}

// follow sees every segment, also during set-up, where most connections are opened.
func (r *recorder) follow(p *path, tcp header.TCP, now time.Duration) wirelog.Segment {
	s := wirelog.Segment{
		FromPort: tcp.SourcePort(), ToPort: tcp.DestinationPort(), Sequence: tcp.SequenceNumber(),
		Opens: tcp.Flags().Contains(header.TCPFlagSyn),
	}
	key := direction{p.from, p.to, s.FromPort, s.ToPort}
	known := r.connections[key]
	if s.Opens && (known == nil || known.initial != s.Sequence+1) {
		known = &sequence{opened: now, initial: s.Sequence + 1}
		r.connections[key] = known
	}
	if known != nil && !s.Opens {
		s.Opened, s.Offset = known.opened, known.latest+int64(int32(s.Sequence-known.initial-uint32(known.latest)))
		if !tcp.Flags().Contains(header.TCPFlagRst) {
			known.latest = s.Offset
		}
	}
	return s
}

// of returns the records of some packets, if they are of this trial.
func (r *recorder) of(number, count int32) []wirelog.Packet {
	if number < r.first {
		return nil
	}
	return r.packets.List[number-r.first:][:count]
}

// launch counts all of a packet's time at rate limits as if it had come before any delay.
func (r *recorder) launch(p *packet) {
	records := r.of(p.number, p.count)
	for i, record := range records {
		if record.Ended == 0 {
			records[i].Launched, records[i].Due = record.Entered+p.queued, p.due+r.shift
		}
	}
}

// waited notes the hop at which a packet has spent the most time.
func (r *recorder) waited(p *packet, h *hop, wait time.Duration) {
	records := r.of(p.number, p.count)
	for i, record := range records {
		if wait > record.LongestWait {
			records[i].WaitedAt, records[i].LongestWait = h.name(), wait
		}
	}
}

// end notes a drop, or without a cause a delivery. Of two copies, the first that is delivered counts.
func (r *recorder) end(number, count int32, cause string, now time.Duration) {
	records := r.of(number, count)
	for i, record := range records {
		if record.Ended == 0 || record.Dropped != "" {
			records[i].Ended, records[i].Dropped, records[i].DroppedAt = now+r.shift, cause, ""
		}
	}
}

// drop counts a packet that goes no further, and frees its frame.
func (f *Fabric) drop(p packet, counter *int64, cause string, now time.Duration) {
	*counter += int64(p.count)
	if p.number != 0 {
		f.recorder.end(p.number, p.count, cause, now)
	}
	f.buffers.give(p.frame)
}

// dropAt is drop by a hop.
func (f *Fabric) dropAt(h *hop, p packet, counter *int64, cause string, now time.Duration) {
	f.drop(p, counter, cause, now)
	if p.number == 0 {
		return
	}
	records := f.recorder.of(p.number, p.count)
	for i, record := range records {
		if record.Dropped != "" {
			records[i].DroppedAt = h.name()
		}
	}
}

// recordLosses notes which packets of the batch that has just entered were drawn to be lost.
func (f *Fabric) recordLosses(h *hop, first int32, now time.Duration) {
	for i, fate := range f.fates {
		if fate.copies == 0 {
			f.recorder.end(first+int32(i), 1, h.causeOfLoss(), now)
		}
	}
}

func (h *hop) causeOfLoss() string {
	if h.model.Loss != h.firstLoss {
		return reports.DropFaultLoss
	}
	return reports.DropLoss
}

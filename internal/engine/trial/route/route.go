// Package route finds the packets that carried a traced message.
//
// The receiver says where in its flow each message ended. TCP's headers say which bytes
// of a flow each packet held, and for QUIC the sender does. A flow is delivered in
// order, so a message waits for whichever of the bytes before its end arrive last.
package route

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/wirelog"
	"github.com/lossybench/lossybench/internal/reports"
)

// A Finder holds one trial's packets. Its results count time from the trial's start.
type Finder struct {
	started time.Duration
	// until is when the records stop being complete, or 0.
	until   time.Duration
	packets []packet
	// links holds each directed link's packets, in the order in which they entered.
	links map[link][]*packet
	// flows has an entry for each connection that used a name, oldest first.
	flows map[flowKey][]*flow
}

type link struct{ from, to int }

type flowKey struct {
	link
	wirelog.Flow
}

type packet struct {
	wirelog.Packet
	// quic is nil unless the sender's record of the packet was found.
	quic *wirelog.QUICPacket
	// unread says that the packet was delivered, and that QUIC never processed it.
	unread bool
}

func (p *packet) arrived() bool { return p.Ended != 0 && p.Dropped == "" && !p.unread }

// A Message is one that arrived.
type Message struct {
	From, To       int
	Sent, Received time.Duration
	Position       wirelog.Position
}

// NewFinder joins the fabric's records to the nodes'. hostDropped says that some
// packet may have been dropped before the fabric saw it.
func NewFinder(fabric wirelog.Packets, quic wirelog.QUIC, started time.Duration, hostDropped bool) *Finder {
	f := &Finder{
		started: started, until: min(cmp.Or(fabric.Full, quic.Full), cmp.Or(quic.Full, fabric.Full)),
		packets: make([]packet, len(fabric.List)), links: map[link][]*packet{}, flows: map[flowKey][]*flow{},
	}
	for i, record := range fabric.List {
		p, l := &f.packets[i], link{record.From, record.To}
		p.Packet, f.links[l] = record, append(f.links[l], p)
		if s := p.Segment; s.Opened != 0 && p.Payload > 0 {
			key := flowKey{l, wirelog.Flow{Connection: wirelog.TCPConnection(s.FromPort, s.ToPort)}}
			f.flow(key, s.Opened).add(p, s.Offset, s.Offset+int64(p.Payload))
		}
	}
	f.joinQUIC(quic, fabric.Began, hostDropped)
	return f
}

func (f *Finder) flow(key flowKey, opened time.Duration) *flow {
	if all := f.flows[key]; len(all) == 0 || all[len(all)-1].opened != opened {
		f.flows[key] = append(all, &flow{opened: opened})
	}
	return f.flows[key][len(f.flows[key])-1]
}

// Find returns a route without packets if the records cannot tell which they were.
func (f *Finder) Find(m Message) (route reports.Route) {
	var used *flow
	for _, candidate := range f.flows[flowKey{link{m.From, m.To}, m.Position.Flow}] {
		if candidate.opened <= m.Received {
			used = candidate
		}
	}
	if used == nil || used.doubtful || f.until != 0 && m.Received >= f.until {
		return route
	}
	transmissions := used.lastToArrive(m.Position.End, m.Received)
	if transmissions == nil {
		return route
	}
	for _, t := range transmissions {
		if t.unread {
			t.Dropped = reports.DropHost
		}
		route.Packets = append(route.Packets, f.describe(t.packet))
	}
	first := transmissions[0]
	route.Ahead, route.Held = first.end < m.Position.End, max(f.lastActivity(first.packet)-m.Sent, 0)
	if m.Position.Connection == wirelog.UDPConnection {
		route.Held = 0 // It has no window to wait for.
	}
	route.Stalls = f.stalls(used, m, first.packet)
	return route
}

// stalls finds the silences of a flow that ended in a retransmission, from the sending
// of a message until its packet left. Only those that followed a drop on the link count.
func (f *Finder) stalls(of *flow, m Message, until *packet) (stalls []reports.Wait) {
	firstDrop := until.Entered
	for _, l := range []link{{m.From, m.To}, {m.To, m.From}} {
		if i := slices.IndexFunc(f.links[l], func(p *packet) bool { return p.Dropped != "" }); i >= 0 {
			firstDrop = min(firstDrop, f.links[l][i].Entered)
		}
	}
	busyUntil, sentUpTo := max(m.Sent, firstDrop), int64(0)
	for _, t := range of.sent {
		if t.start < sentUpTo && t.Entered > busyUntil {
			stalls = append(stalls, reports.Wait{Node: m.From, For: reports.WaitResend, From: busyUntil - f.started, To: t.Entered - f.started})
		}
		if t.packet == until {
			break
		}
		busyUntil, sentUpTo = max(busyUntil, t.Entered, t.Ended), max(sentUpTo, t.end)
	}
	return stalls
}

// lastActivity is the last time before a packet at which its sender sent another on the
// link, or got one. A transport that keeps data back lets it go only on such an event.
func (f *Finder) lastActivity(before *packet) (last time.Duration) {
	for _, p := range f.links[link{before.From, before.To}] {
		if p == before {
			break
		}
		last = p.Entered
	}
	for _, p := range f.links[link{before.To, before.From}] {
		if p.Entered > before.Entered {
			break
		}
		if p.Dropped == "" && p.Ended <= before.Entered {
			last = max(last, p.Ended)
		}
	}
	return last
}

// Drops lists the first dropped packets, and says whether that is all of them. Call it after Find,
// which may discover some.
func (f *Finder) Drops(limit int) (drops []reports.Packet, all bool) {
	for i := range f.packets {
		if p := &f.packets[i]; p.Dropped != "" {
			if len(drops) == limit {
				return drops, false
			}
			drops = append(drops, f.describe(p))
		}
	}
	return drops, f.until == 0
}

func (f *Finder) describe(p *packet) reports.Packet {
	described := reports.Packet{From: p.From, To: p.To, Name: p.name(), Bytes: p.Bytes, Sent: p.Entered - f.started, Dropped: p.Dropped}
	direct := fmt.Sprintf("%d>%d", p.From, p.To)
	if p.DroppedAt != direct {
		described.DroppedAt = p.DroppedAt
	}
	if p.WaitedAt != direct {
		described.QueuedAt = p.WaitedAt
	}
	if p.Launched != 0 {
		described.Queued, described.Delay = p.Launched-p.Entered, p.Due-p.Launched
	}
	if p.Ended != 0 {
		described.Ended = new(p.Ended - f.started)
	}
	return described
}

func (p *packet) name() string {
	s := p.Segment
	switch {
	case p.quic != nil && p.quic.Connection == wirelog.UDPConnection:
		return fmt.Sprintf("a UDP datagram of %d bytes", p.Payload)
	case p.quic != nil && p.quic.Handshake:
		return fmt.Sprintf("QUIC handshake packet %d (connection %s)", p.quic.Number, p.quic.Connection)
	case p.quic != nil:
		var data int64
		for _, e := range p.quic.Extents {
			data += e.End - e.Start
		}
		return fmt.Sprintf("QUIC packet %d (connection %s, %d bytes of data)", p.quic.Number, p.quic.Connection, data)
	case s.Opens:
		return fmt.Sprintf("TCP SYN (%s)", wirelog.TCPConnection(s.FromPort, s.ToPort))
	case s.FromPort != 0:
		return fmt.Sprintf("TCP segment %d (%s, %d bytes of data)", s.Sequence, wirelog.TCPConnection(s.FromPort, s.ToPort), p.Payload)
	}
	return fmt.Sprintf("IP packet of %d bytes", p.Bytes)
}

// A flow is the packets of one stream of bytes.
type flow struct {
	opened time.Duration
	// doubtful says that some of its packets could not be told apart.
	doubtful bool
	// sent is in the order of entering, and arrivals, made when first needed, in that of arrival.
	sent     []transmission
	arrivals []arrival
}

type extent struct{ start, end int64 }

func (e extent) holds(offset int64) bool { return e.start <= offset && offset < e.end }

// A transmission is some bytes in a packet.
type transmission struct {
	*packet
	extent
}

// An arrival is the first time that some bytes reached the receiver.
type arrival struct {
	by *packet
	extent
}

func (f *flow) add(p *packet, start, end int64) {
	f.sent = append(f.sent, transmission{p, extent{start, end}})
}

// lastToArrive returns the transmissions of the last to arrive of the bytes before end.
// It returns nil unless the records show that all of those were there in time.
func (f *flow) lastToArrive(end int64, received time.Duration) (transmissions []transmission) {
	if f.arrivals == nil {
		f.arrivals = firstArrivals(f.sent)
	}
	var last arrival
	lowest, present := end, int64(0)
	for _, t := range f.sent {
		lowest = min(lowest, t.start)
	}
	for _, a := range f.arrivals {
		if a.start < end && a.by.Ended <= received {
			last, present = a, present+min(a.end, end)-a.start
		}
	}
	if last.by == nil || present != end-lowest {
		return nil
	}
	for _, t := range f.sent {
		if t.holds(min(last.end, end) - 1) {
			if transmissions = append(transmissions, t); t.packet == last.by {
				break
			}
		}
	}
	return transmissions
}

func firstArrivals(sent []transmission) (arrivals []arrival) {
	arrived := slices.DeleteFunc(slices.Clone(sent), func(t transmission) bool { return !t.arrived() })
	slices.SortStableFunc(arrived, func(a, b transmission) int { return cmp.Or(cmp.Compare(a.Ended, b.Ended), cmp.Compare(a.Due, b.Due)) })
	// have is in order, and its extents do not touch.
	var have []extent
	for _, t := range arrived {
		from, _ := slices.BinarySearchFunc(have, t.start, func(e extent, start int64) int { return cmp.Compare(e.end, start) })
		to, merged, next := from, t.extent, t.start
		for ; to < len(have) && have[to].start <= t.end; to++ {
			if next < have[to].start {
				arrivals = append(arrivals, arrival{t.packet, extent{next, have[to].start}})
			}
			next, merged = max(next, have[to].end), extent{min(merged.start, have[to].start), max(merged.end, have[to].end)}
		}
		if next < t.end {
			arrivals = append(arrivals, arrival{t.packet, extent{next, t.end}})
		}
		have = slices.Replace(have, from, to, merged)
	}
	return arrivals
}

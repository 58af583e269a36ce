package route

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/wirelog"
)

// A class is the datagrams of one size on one link. They are encrypted, so only their
// order tells them apart: the sender's k'th is the fabric's k'th.
type class struct {
	link
	bytes int
}

type receiptKey struct {
	by         int
	connection string
	number     int64
}

// joinQUIC gives the fabric's packets their numbers and contents.
func (f *Finder) joinQUIC(quic wirelog.QUIC, began time.Duration, hostDropped bool) {
	classes := map[class][]*wirelog.QUICPacket{}
	for _, d := range datagrams(quic.Sent) {
		if d.At >= began && (f.until == 0 || d.At < f.until) {
			key := class{link{d.From, d.To}, d.Bytes}
			classes[key] = append(classes[key], d)
		}
	}
	receipts := map[receiptKey]time.Duration{}
	for _, r := range quic.Receipts {
		receipts[receiptKey{r.By, r.Connection, r.Number}] = r.At
	}
	classOf := func(p *packet) class { return class{link{p.From, p.To}, p.Payload} }
	doubtful := map[class]bool{}
	for i := range f.packets {
		p := &f.packets[i]
		key := classOf(p)
		if waiting := classes[key]; p.Segment.FromPort == 0 && len(waiting) > 0 && waiting[0].At <= p.Entered {
			p.quic, classes[key] = waiting[0], waiting[1:]
			at, read := receipts[receiptKey{p.To, p.quic.Connection, p.quic.Number}]
			if p.quic.Handshake {
				continue
			}
			// The receiver cannot have read a packet that had not arrived.
			doubtful[key] = doubtful[key] || read && (!p.arrived() || at < p.Due)
			p.unread = !read && p.arrived()
		}
	}
	for i := range f.packets {
		p := &f.packets[i]
		if p.quic == nil {
			continue
		}
		// A datagram that never reached the fabric shifts all of its class after it.
		shifted := doubtful[classOf(p)] || hostDropped && len(classes[classOf(p)]) > 0
		for _, e := range p.quic.Extents {
			flow := f.flow(flowKey{link{p.From, p.To}, wirelog.Flow{Connection: p.quic.Connection, Stream: e.Stream}}, 0)
			flow.add(p, e.Start, e.End)
			flow.doubtful = flow.doubtful || shifted
		}
		if shifted {
			p.quic = nil
		}
	}
}

// datagrams joins the packets that left together, under the number of the first.
func datagrams(sent []wirelog.QUICPacket) (all []*wirelog.QUICPacket) {
	type end struct {
		node       int
		connection string
	}
	latest := map[end]*wirelog.QUICPacket{}
	for _, p := range sent {
		if d := latest[end{p.From, p.Connection}]; d != nil && p.Datagram != 0 && p.Datagram == d.Datagram {
			d.Bytes, d.Extents = d.Bytes+p.Bytes, append(d.Extents, p.Extents...)
			continue
		}
		latest[end{p.From, p.Connection}], all = &p, append(all, &p)
	}
	slices.SortStableFunc(all, func(a, b *wirelog.QUICPacket) int { return cmp.Compare(a.At, b.At) })
	return all
}

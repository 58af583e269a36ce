package fabric

import (
	"cmp"
	"maps"
	"slices"

	"gvisor.dev/gvisor/pkg/tcpip/checksum"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/seqnum"

	"github.com/lossybench/lossybench/internal/network/stack"
)

// A firewall does the faults that look inside packets: it cuts ports, and resets TCP connections.
type firewall struct {
	cuts map[portCut]bool
	// connections is nil unless [Config.Resets] is set.
	connections map[connectionID]*connection
	// forged holds the resets that the next round delivers.
	forged []frame
}

type portCut struct {
	from, to int
	port     uint16
}

type endpoint struct {
	node int
	port uint16
}

// A connectionID has the end with the lower node first.
type connectionID [2]endpoint

// A connection has its ends in the order of its id.
type connection struct {
	ends  [2]connectionEnd
	reset bool
}

// A connectionEnd knows what sequence number a reset must have, since TCP ignores any other.
type connectionEnd struct {
	// acknowledged is the last that the end has asked for, and given follows all data that
	// has reached it. They differ while an acknowledgement is delayed, or data is missing.
	acknowledged, given seqnum.Value
	open, finished      bool
}

// CutPort is [Fabric.Cut] for the TCP and UDP packets that come from a port or go to it.
func (f *Fabric) CutPort(from, to int, port uint16, cut bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if cut {
		f.firewall.cuts[portCut{from, to, port}] = true
	} else {
		delete(f.firewall.cuts, portCut{from, to, port})
	}
}

// Reset ends the TCP connections between two nodes that have the port, or all if it is 0. Both
// ends get a reset at once, whatever the link does. It needs [Config.Resets].
func (f *Fabric) Reset(a, b int, port uint16) {
	f.mu.Lock()
	defer f.mu.Unlock()
	w := &f.firewall
	spared := func(id connectionID) bool {
		c := w.connections[id]
		return id[0].node != min(a, b) || id[1].node != max(a, b) || port != 0 && id[0].port != port && id[1].port != port ||
			c.reset || !c.ends[0].open || !c.ends[1].open
	}
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(w.connections)), spared)
	slices.SortFunc(ids, func(x, y connectionID) int {
		return cmp.Or(cmp.Compare(x[0].port, y[0].port), cmp.Compare(x[1].port, y[1].port))
	})
	for _, id := range ids {
		c := w.connections[id]
		c.reset = true
		for i, end := range c.ends {
			w.forge(id[1-i], id[i], end.given)
			if end.acknowledged != end.given {
				w.forge(id[1-i], id[i], end.acknowledged)
			}
		}
	}
	if !f.closed {
		f.poller.wake()
	}
}

func (w *firewall) idle() bool { return len(w.cuts) == 0 && w.connections == nil }

// stops says whether a frame is dropped, as it enters the network or, with arriving, as it leaves.
func (w *firewall) stops(p *path, fr frame, arriving bool) bool {
	if w.idle() {
		return false
	}
	ip := fr.ip()
	isTCP := ip.TransportProtocol() == header.TCPProtocolNumber
	// Only a datagram's first fragment has ports, but the rest is useless without it.
	if !isTCP && ip.TransportProtocol() != header.UDPProtocolNumber || ip.FragmentOffset() != 0 || len(ip) < int(ip.HeaderLength())+header.UDPMinimumSize {
		return false
	}
	segment := header.TCP(ip[ip.HeaderLength():]) // UDP has its ports in the same place.
	from, to := endpoint{p.from, segment.SourcePort()}, endpoint{p.to, segment.DestinationPort()}
	if w.cuts[portCut{p.from, p.to, from.port}] || w.cuts[portCut{p.from, p.to, to.port}] {
		return true
	}
	if w.connections == nil || !isTCP || len(segment) < header.TCPMinimumSize {
		return false
	}
	if arriving {
		return w.followArrival(from, to, segment)
	}
	return w.followSending(from, to, segment)
}

// idOf also gives the sender's place in the id.
func idOf(from, to endpoint) (id connectionID, sender int) {
	if from.node < to.node {
		return connectionID{from, to}, 0
	}
	return connectionID{to, from}, 1
}

func (w *firewall) followSending(from, to endpoint, segment header.TCP) (stopped bool) {
	id, sender := idOf(from, to)
	c, flags, asked := w.connections[id], segment.Flags(), seqnum.Value(segment.AckNumber())
	switch {
	case flags&(header.TCPFlagSyn|header.TCPFlagAck) == header.TCPFlagSyn:
		if c == nil || c.reset || c.ends[sender].open {
			w.connections[id] = new(connection)
		}
	case c == nil:
	case c.reset:
		// This end has missed its reset, or only now shows which number it expects.
		if !flags.Contains(header.TCPFlagRst) {
			w.forge(to, from, asked)
		}
		return true
	case flags.Contains(header.TCPFlagRst), flags.Contains(header.TCPFlagFin) && c.ends[1-sender].finished:
		delete(w.connections, id)
	default:
		end := &c.ends[sender]
		if !end.open || end.given.LessThan(asked) {
			end.given = asked
		}
		end.acknowledged, end.open, end.finished = asked, true, end.finished || flags.Contains(header.TCPFlagFin)
	}
	return false
}

func (w *firewall) followArrival(from, to endpoint, segment header.TCP) (stopped bool) {
	id, sender := idOf(from, to)
	c := w.connections[id]
	if c == nil {
		return false
	}
	end := &c.ends[1-sender]
	next := seqnum.Value(segment.SequenceNumber()).Add(seqnum.Size(max(len(segment)-int(segment.DataOffset()), 0)))
	if end.given.LessThan(next) {
		end.given = next
	}
	return c.reset
}

func (w *firewall) forge(from, to endpoint, sequence seqnum.Value) {
	const hopLimit = 64
	fr := make(frame, frameHeader+header.IPv4MinimumSize+header.TCPMinimumSize)
	ip := fr.ip()
	ip.Encode(&header.IPv4Fields{TTL: hopLimit, Protocol: uint8(header.TCPProtocolNumber)})
	copy(ip.SourceAddressSlice(), stack.Address(from.node).AsSlice())
	copy(ip.DestinationAddressSlice(), stack.Address(to.node).AsSlice())
	segment := header.TCP(ip[header.IPv4MinimumSize:])
	segment.Encode(&header.TCPFields{
		SrcPort: from.port, DstPort: to.port, SeqNum: uint32(sequence), DataOffset: header.TCPMinimumSize, Flags: header.TCPFlagRst,
	})
	fr.resize()
	segment.SetChecksum(^checksum.Checksum(segment, 0))
	w.forged = append(w.forged, fr)
}

func (f *Fabric) deliverForged() {
	for _, fr := range f.firewall.forged {
		to := f.ports[fr.destination()]
		if to != nil && f.write(to, fr) && f.capture != nil {
			f.capture.record(fr, f.now())
		}
	}
	f.firewall.forged = nil
}

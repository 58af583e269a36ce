package fabric

import (
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip/header"

	"github.com/lossybench/lossybench/internal/reports"
)

// The constants of RFC 8290, sections 4.1 and 5.2. The quantum is the MTU.
const (
	flowQueues    = 1024
	mostAtOneDrop = 64
)

// An fqCoDel gives each flow a CoDel queue, and serves them in turn. A flow that has
// just become active goes first. It follows RFC 8290, section 4.
type fqCoDel struct {
	// flows holds the queues that have been used, by their number.
	flows              map[uint32]*flow
	newFlows, oldFlows flowList
}

type flow struct {
	coDel
	bytes, credits int
	// active says that the flow is in one of the two lists.
	active bool
	next   *flow
}

type flowList struct{ first, last *flow }

func (l *flowList) append(f *flow) {
	if l.first == nil {
		l.first = f
	} else {
		l.last.next = f
	}
	l.last, f.next = f, nil
}

func (q *fqCoDel) push(h *hop, p *packet) {
	number := p.frame.flowHash(h.salt) % flowQueues
	f := q.flows[number]
	if f == nil {
		f = new(flow)
		q.flows[number] = f
	}
	now := p.due
	full := h.overflows(p, now)
	f.add(h, p)
	f.bytes += p.size()
	if !f.active {
		f.active, f.credits = true, h.mtu
		q.newFlows.append(f)
	}
	if full {
		q.shed(h, now)
	}
}

// shed drops half of the largest queue, and goes on until the rest fits, since the limit is in bytes.
func (q *fqCoDel) shed(h *hop, now time.Duration) {
	for fits := false; !fits; fits = float64(h.waitingBytes) <= h.queueBytes {
		var largest *flow
		for f := range q.active {
			if largest == nil || f.bytes > largest.bytes {
				largest = f
			}
		}
		for range min((largest.length()+1)/2, mostAtOneDrop) {
			var p packet
			largest.fifo.pop(h, &p, now)
			largest.bytes -= p.size()
			h.discard(h, p, reports.DropQueue, now)
		}
	}
}

func (q *fqCoDel) pop(h *hop, p *packet, now time.Duration) bool {
	for {
		list := &q.newFlows
		if list.first == nil {
			list = &q.oldFlows
		}
		f := list.first
		if f == nil {
			return false
		}
		if f.credits <= 0 {
			f.credits += h.mtu
			list.first = f.next
			q.oldFlows.append(f)
			continue
		}
		before := h.waitingBytes
		found := f.pop(h, p, now)
		f.bytes -= before - h.waitingBytes
		if found {
			f.credits -= p.size()
			return true
		}
		// A new flow that has run dry waits a round as an old one, or it could starve the others.
		list.first, f.active = f.next, list == &q.newFlows
		if f.active {
			q.oldFlows.append(f)
		}
	}
}

func (q *fqCoDel) active(yield func(*flow) bool) {
	for _, first := range [...]*flow{q.newFlows.first, q.oldFlows.first} {
		for f := first; f != nil; f = f.next {
			if !yield(f) {
				return
			}
		}
	}
}

func (q *fqCoDel) all() iter.Seq[packet] {
	var packets []packet
	for f := range q.active {
		packets = slices.AppendSeq(packets, f.all())
	}
	return slices.Values(packets)
}

// flowHash mixes the protocol, the addresses and any ports. Fragments count as having no ports.
func (f frame) flowHash(salt uint64) uint32 {
	const addressesAt, portBytes = 12, 4
	ip := f.ip()
	protocol, transportAt := ip.TransportProtocol(), int(ip.HeaderLength())
	rest := uint64(protocol) << 32
	hasPorts := protocol == header.TCPProtocolNumber || protocol == header.UDPProtocolNumber
	if hasPorts && !ip.More() && ip.FragmentOffset() == 0 && len(ip) >= transportAt+portBytes {
		rest |= uint64(binary.BigEndian.Uint32(ip[transportAt:]))
	}
	var mixer rand.PCG
	mixer.Seed(salt, binary.BigEndian.Uint64(ip[addressesAt:]))
	mixer.Seed(mixer.Uint64(), rest)
	return uint32(mixer.Uint64() >> 32)
}

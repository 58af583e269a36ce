package wirelog

import (
	"net/netip"
	"sync"
	"time"
)

// maxEvents is how many QUIC packets of one trial a node records.
const maxEvents = 100_000

// A QUICPacket is one that a node sent.
type QUICPacket struct {
	From, To   int
	Connection string
	At         time.Duration
	Number     int64
	Bytes      int
	// Handshake says that Number is not of the application's number space.
	Handshake bool `json:",omitempty"`
	// Datagram, unless it is 0, is equal for packets that shared a datagram.
	Datagram uint32   `json:",omitempty"`
	Extents  []Extent `json:",omitempty"`
}

// An Extent is some bytes of a stream.
type Extent struct{ Stream, Start, End int64 }

// A QUICReceipt says that a node processed a packet of the application's number space.
type QUICReceipt struct {
	By         int
	Connection string
	At         time.Duration
	Number     int64
}

// QUIC is what nodes saw inside their encrypted packets.
type QUIC struct {
	Sent     []QUICPacket  `json:",omitempty"`
	Receipts []QUICReceipt `json:",omitempty"`
	// Full is when a node first ran out of room, or 0.
	Full time.Duration `json:",omitempty"`
}

// Add appends another part.
func (q *QUIC) Add(other QUIC) {
	q.Sent = append(q.Sent, other.Sent...)
	q.Receipts = append(q.Receipts, other.Receipts...)
	if other.Full != 0 && (q.Full == 0 || other.Full < q.Full) {
		q.Full = other.Full
	}
}

// A Journal is where a traced node's transport leaves its evidence.
type Journal struct {
	// Reading is the position of the frame that is being handed to the event loop.
	// Only that goroutine uses it.
	Reading Position

	now    func() time.Duration
	nodeAt func(address [4]byte) int
	mu     sync.Mutex
	room   int
	quic   QUIC
}

// NewJournal returns a journal that keeps no packet until [Journal.Begin].
func NewJournal(now func() time.Duration, nodeAt func(address [4]byte) int) *Journal {
	return &Journal{now: now, nodeAt: nodeAt}
}

// NodeAt is 0 for an address that no node has.
func (j *Journal) NodeAt(address netip.Addr) int {
	if !address.Is4() {
		return 0
	}
	return j.nodeAt(address.As4())
}

// Begin starts a trial, and forgets the packets before it. A nil journal does nothing.
func (j *Journal) Begin() {
	if j == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.room, j.quic = maxEvents, QUIC{}
}

// Take returns what has been recorded since the last call. A nil journal has nothing.
func (j *Journal) Take() (taken QUIC) {
	if j == nil {
		return taken
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	taken, j.quic = j.quic, QUIC{}
	return taken
}

// Sent stamps and records a packet.
func (j *Journal) Sent(p QUICPacket) {
	j.record(func(now time.Duration) { p.At = now; j.quic.Sent = append(j.quic.Sent, p) })
}

// Received stamps and records a receipt.
func (j *Journal) Received(r QUICReceipt) {
	j.record(func(now time.Duration) { r.At = now; j.quic.Receipts = append(j.quic.Receipts, r) })
}

func (j *Journal) record(add func(now time.Duration)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.room == 0 {
		return
	}
	now := j.now()
	add(now)
	if j.room--; j.room == 0 {
		j.quic.Full = now
	}
}

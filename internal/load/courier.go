package load

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
)

const (
	// partHeader is the most that four varints take: the sender's incarnation, the
	// message's serial, the part's index and the number of parts.
	partHeader = 16
	// keptParcels bounds the messages of one sender that wait for a lost part.
	keptParcels = 1 << 12
)

// A Courier carries requests and answers between clients and servers. Where messages are
// datagrams, it splits one that is too large, as IP would, and never hands one over twice:
// our own clients must not make a correct system look wrong. It repairs no loss.
type Courier struct {
	delivery node.Delivery
	// sent counts the messages to each node.
	sent    map[node.ID]uint64
	senders map[sender]*parcels
}

type sender struct {
	id          node.ID
	incarnation uint64
}

// parcels are one sender's messages, by serial.
type parcels struct {
	// whole has a bit for each that has been handed over.
	whole   map[uint64]uint64
	partial map[uint64]*parcel
}

type parcel struct {
	parts   [][]byte
	missing int
}

// NewCourier returns the courier of one node.
func (c Config) NewCourier() *Courier {
	return &Courier{delivery: c.delivery, sent: map[node.ID]uint64{}, senders: map[sender]*parcels{}}
}

// Send takes a message that is not empty.
func (c *Courier) Send(env node.Env, to node.ID, m node.Message) {
	if !c.delivery.Lossy {
		env.Send(to, m)
		return
	}
	c.sent[to]++
	parts := slices.Collect(slices.Chunk(m.Data, c.delivery.MaxMessage-partHeader))
	for i, part := range parts {
		m.Data = nil
		for _, number := range []uint64{uint64(env.Incarnation()), c.sent[to], uint64(i), uint64(len(parts))} {
			m.Data = binary.AppendUvarint(m.Data, number)
		}
		m.Data = append(m.Data, part...)
		env.Send(to, m)
	}
}

// Receive takes what another courier sent, and returns a message's data once that is whole.
func (c *Courier) Receive(from node.ID, data []byte) (whole []byte, ok bool) {
	if !c.delivery.Lossy {
		return data, true
	}
	next := func() uint64 {
		number, size := binary.Uvarint(data)
		data = data[size:]
		return number
	}
	origin := sender{from, next()}
	if c.senders[origin] == nil {
		c.senders[origin] = &parcels{whole: map[uint64]uint64{}, partial: map[uint64]*parcel{}}
	}
	serial, index, count := next(), next(), next()
	return c.senders[origin].add(serial, int(index), int(count), data)
}

func (s *parcels) add(serial uint64, index, count int, part []byte) (whole []byte, ok bool) {
	block, bit := serial/64, uint64(1)<<(serial%64)
	if s.whole[block]&bit != 0 {
		return nil, false
	}
	delete(s.partial, serial-keptParcels)
	p := s.partial[serial]
	if p == nil {
		p = &parcel{parts: make([][]byte, count), missing: count}
		s.partial[serial] = p
	}
	if p.parts[index] == nil {
		p.parts[index] = slices.Clone(part)
		p.missing--
	}
	if p.missing > 0 {
		return nil, false
	}
	delete(s.partial, serial)
	s.whole[block] |= bit
	return bytes.Join(p.parts, nil), true
}

package transport

import (
	"encoding/binary"
	"errors"
	"io"
)

// A hello opens a connection. The dialler sends one, and the acceptor answers
// with its own, or with one that declines.
type hello struct {
	declined    bool
	from        Peer
	incarnation int
	life        uint64
	// serial orders the hellos of one life.
	serial uint64
}

const (
	// helloMagic ends in the version of the framing.
	helloMagic = "LSB\x01"
	helloSize  = len(helloMagic) + 1 + 8 + 4 + 8 + 8
)

var errNotHello = errors.New("the other end is not a lossybench node")

// newHello returns this end's next hello. The caller holds the lock.
func (e *Endpoint) newHello() hello {
	e.serial++
	return hello{from: e.config.Self, incarnation: e.config.Incarnation, life: e.life, serial: e.serial}
}

// precedes says that a peer sent h before it sent other, so that h belongs to
// a dial which it has given up.
func (h hello) precedes(other hello) bool {
	if h.life == other.life {
		return h.serial < other.serial
	}
	return h.incarnation < other.incarnation
}

func (h hello) appendTo(to []byte) []byte {
	var declined byte
	if h.declined {
		declined = 1
	}
	to = append(append(to, helloMagic...), declined)
	to = binary.BigEndian.AppendUint64(to, uint64(h.from))
	to = binary.BigEndian.AppendUint32(to, uint32(h.incarnation))
	to = binary.BigEndian.AppendUint64(to, h.life)
	return binary.BigEndian.AppendUint64(to, h.serial)
}

func readHello(from io.Reader) (hello, error) {
	var raw [helloSize]byte
	if _, err := io.ReadFull(from, raw[:]); err != nil {
		return hello{}, err
	}
	fields := raw[len(helloMagic):]
	h := hello{
		declined:    fields[0] == 1,
		from:        Peer(binary.BigEndian.Uint64(fields[1:])),
		incarnation: int(binary.BigEndian.Uint32(fields[9:])),
		life:        binary.BigEndian.Uint64(fields[13:]),
		serial:      binary.BigEndian.Uint64(fields[21:]),
	}
	if string(raw[:len(helloMagic)]) != helloMagic || fields[0] > 1 || h.from <= 0 {
		return hello{}, errNotHello
	}
	return h, nil
}

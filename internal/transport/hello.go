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
	// system is the sender's, as in [Enter]. It is sent only if it is set.
	system Peer
}

const (
	// helloMagic ends in the version of the framing.
	helloMagic = "LSB\x01"
	helloSize  = len(helloMagic) + 1 + 8 + 4 + 8 + 8
	// systemSize is added to a hello that names a system.
	systemSize = 8
)

// The flags of a hello.
const (
	declinedFlag = 1 << iota
	systemFlag
)

var errNotHello = errors.New("the other end is not a lossybench node")

// Enter makes an endpoint part of a system, which one of its members names. It then accepts
// no peer of another system, which may know its port from a process that has ended.
func Enter(e *Endpoint, system Peer) { e.system.Store(int64(system)) }

// newHello returns this end's next hello. The caller holds the lock.
func (e *Endpoint) newHello() hello {
	e.serial++
	return hello{from: e.config.Self, incarnation: e.config.Incarnation, life: e.life, serial: e.serial, system: Peer(e.system.Load())}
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
	var flags byte
	if h.declined {
		flags |= declinedFlag
	}
	if h.system != 0 {
		flags |= systemFlag
	}
	to = append(append(to, helloMagic...), flags)
	to = binary.BigEndian.AppendUint64(to, uint64(h.from))
	to = binary.BigEndian.AppendUint32(to, uint32(h.incarnation))
	to = binary.BigEndian.AppendUint64(to, h.life)
	to = binary.BigEndian.AppendUint64(to, h.serial)
	if h.system != 0 {
		to = binary.BigEndian.AppendUint64(to, uint64(h.system))
	}
	return to
}

func readHello(from io.Reader) (hello, error) {
	var raw [helloSize]byte
	if _, err := io.ReadFull(from, raw[:]); err != nil {
		return hello{}, err
	}
	fields := raw[len(helloMagic):]
	h := hello{
		declined:    fields[0]&declinedFlag != 0,
		from:        Peer(binary.BigEndian.Uint64(fields[1:])),
		incarnation: int(binary.BigEndian.Uint32(fields[9:])),
		life:        binary.BigEndian.Uint64(fields[13:]),
		serial:      binary.BigEndian.Uint64(fields[21:]),
	}
	if string(raw[:len(helloMagic)]) != helloMagic || fields[0] > declinedFlag|systemFlag || h.from <= 0 {
		return hello{}, errNotHello
	}
	if fields[0]&systemFlag == 0 {
		return h, nil
	}
	if _, err := io.ReadFull(from, raw[:systemSize]); err != nil {
		return hello{}, err
	}
	h.system = Peer(binary.BigEndian.Uint64(raw[:]))
	if h.system == 0 {
		return hello{}, errNotHello
	}
	return h, nil
}

package load

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"time"

	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A label goes beside each payload, so that one of any size can be checked.
type label struct {
	// serial counts the sender's publications in the view with this counter.
	serial int64
	view   uint32
	due    time.Duration
	// seal ties the above to the sender and the topic, and chooses the payload.
	seal uint32
}

const labelBytes = 24

func (l label) put(b *[labelBytes]byte) {
	binary.LittleEndian.PutUint64(b[0:], uint64(l.serial))
	binary.LittleEndian.PutUint64(b[8:], uint64(l.due))
	binary.LittleEndian.PutUint32(b[16:], l.view)
	binary.LittleEndian.PutUint32(b[20:], l.seal)
}

// readLabel returns the zero label for one of the wrong size.
func readLabel(b []byte) label {
	if len(b) != labelBytes {
		return label{}
	}
	return label{
		serial: int64(binary.LittleEndian.Uint64(b[0:]) &^ (1 << 63)),
		due:    time.Duration(binary.LittleEndian.Uint64(b[8:])),
		view:   binary.LittleEndian.Uint32(b[16:]),
		seal:   binary.LittleEndian.Uint32(b[20:]),
	}
}

func (l label) sealFor(sender wire.Member, topic int) uint32 {
	who := uint64(sender.Node)<<48 ^ uint64(sender.Incarnation)<<32 ^ uint64(l.view)
	return uint32(mix(mix(who, uint64(l.serial)), uint64(l.due)^uint64(topic)<<48) >> 32)
}

// mix folds a value into a hash, in a way that depends on their order.
func mix(hash, value uint64) uint64 {
	high, low := bits.Mul64(hash^0xa0761d6478bd642f, value^0xe7037ed1a0b428db)
	return high ^ low
}

// A pad is noise that every node knows. A payload is a piece of it, so making
// one costs nothing, and checking one a comparison.
type pad []byte

const padOffsets = 1 << 12

func newPad(size int) pad {
	p := make(pad, 0, size+padOffsets+8)
	for len(p) < size+padOffsets {
		p = binary.LittleEndian.AppendUint64(p, mix(0, uint64(len(p))))
	}
	return p[:size+padOffsets]
}

func (p pad) payload(l label) []byte {
	return p[l.seal%padOffsets:][:len(p)-padOffsets]
}

func topicName(topic int) string { return strconv.Itoa(topic) }

// topicNumber returns limit for a name that is no topic's.
func topicNumber[Name string | []byte](name Name, limit int) int {
	topic := 0
	for i := range len(name) {
		digit := int(name[i] - '0')
		if topic = topic*10 + digit; digit > 9 || topic >= limit {
			return limit
		}
	}
	return topic
}

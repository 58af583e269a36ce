package pubsub

import (
	"encoding/binary"
	"time"
)

// A label heads each multicast of a publisher that is not durable.
type label struct {
	// serial tells an announcement's numbers from those of an earlier one.
	number, serial uint64
	// A census is no message. It asks the subscribers to show themselves, and says
	// which number comes next, and for how long the publisher has sent nothing.
	census bool
	idle   time.Duration
}

func (l label) appendTo(data []byte) []byte {
	data = binary.AppendUvarint(binary.AppendUvarint(data, l.number), l.serial)
	if l.census {
		data = binary.AppendUvarint(data, uint64(l.idle))
	}
	return data
}

func (l *label) parse(data []byte) {
	number, size := binary.Uvarint(data)
	data = data[max(size, 0):]
	serial, size := binary.Uvarint(data)
	data = data[max(size, 0):]
	l.number, l.serial, l.census = number, serial, len(data) > 0
	if l.census {
		idle, _ := binary.Uvarint(data)
		l.idle = time.Duration(idle)
	}
}

package eventloop

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
)

const (
	// MaxLogSize bounds one node's log, which the orchestrator holds in memory.
	MaxLogSize = 256 << 20
	// lengthSize is what each record takes beyond its own bytes.
	lengthSize = 4
)

// TopicRefused is observed in place of a write or a message that is over a limit. It ends the trial, and its data says why.
const TopicRefused = "lossybench: refused"

// A Writer is the node that writes to a [Disk].
type Writer interface {
	Observe(topic string, data []byte)
}

// A Disk is what survives a node's restarts.
type Disk struct {
	State []byte
	// Records holds each record of the log, after its length.
	Records []byte `json:"-"`
}

// Save replaces the state, and says whether it could.
func (d *Disk) Save(by Writer, state []byte) bool {
	if len(state) > node.MaxMessageSize {
		return refuse(by, "saved %d bytes, but Save holds at most %d MiB: keep state that grows with Append", len(state), node.MaxMessageSize>>20)
	}
	d.State = append(d.State[:0], state...)
	return true
}

// Saved copies the state.
func (d *Disk) Saved() []byte { return slices.Clone(d.State) }

// Append adds a record to the log, and says whether it could.
func (d *Disk) Append(by Writer, record []byte) bool {
	switch {
	case len(record) > node.MaxMessageSize:
		return refuse(by, "appended %d bytes at once, but a record holds at most %d MiB", len(record), node.MaxMessageSize>>20)
	case len(d.Records)+lengthSize+len(record) > MaxLogSize:
		return refuse(by, "filled its log, which holds at most %d MiB: shorten the trial, or append less", MaxLogSize>>20)
	}
	d.Mirror(record)
	return true
}

// Mirror adds a record that the node's own disk has accepted.
func (d *Disk) Mirror(record []byte) {
	d.Records = binary.LittleEndian.AppendUint32(d.Records, uint32(len(record)))
	d.Records = append(d.Records, record...)
}

// Appended copies the log's records.
func (d *Disk) Appended() (records [][]byte) {
	for rest := slices.Clone(d.Records); len(rest) > 0; {
		end := lengthSize + binary.LittleEndian.Uint32(rest)
		records, rest = append(records, rest[lengthSize:end:end]), rest[end:]
	}
	return records
}

func refuse(by Writer, format string, args ...any) bool {
	by.Observe(TopicRefused, fmt.Appendf(nil, format, args...))
	return false
}

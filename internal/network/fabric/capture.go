package fabric

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"time"
)

// A capture writes a pcap file of raw IP packets, as they would be on a wire:
// batches split, and checksums finished.
type capture struct {
	// out keeps its first error for flush.
	out     *bufio.Writer
	epoch   time.Duration
	scratch frame
	fields  []byte
}

func newCapture(w io.Writer, epoch time.Time) *capture {
	const nanosecondMagic, version, rawIP = 0xa1b23c4d, 4<<16 | 2, 101
	c := &capture{out: bufio.NewWriterSize(w, 256<<10), epoch: time.Duration(epoch.UnixNano()), scratch: make(frame, largestBuffer)}
	c.writeFields(nanosecondMagic, version, 0, 0, 1<<16-1, rawIP)
	return c
}

func (c *capture) writeFields(values ...uint32) {
	c.fields = c.fields[:0]
	for _, value := range values {
		c.fields = binary.LittleEndian.AppendUint32(c.fields, value)
	}
	_, _ = c.out.Write(c.fields)
}

func (c *capture) record(fr frame, now time.Duration) {
	at, b := c.epoch+now, fr.batch()
	for i := range b.count {
		size := b.wireSize(i)
		wire := b.segment(c.scratch[:frameHeader+size], i)
		wire.finishChecksum()
		c.writeFields(uint32(at/time.Second), uint32(at%time.Second), uint32(size), uint32(size))
		_, _ = c.out.Write(wire.ip())
	}
}

func (c *capture) flush() error {
	if err := c.out.Flush(); err != nil {
		return fmt.Errorf("writing the packet capture: %w", err)
	}
	return nil
}

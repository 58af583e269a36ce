// Package wire holds what all FTPS processes share: the kinds of message, the
// names of members and views, their encoding, and the upkeep of links.
package wire

import (
	"encoding/binary"
	"time"
)

// A Codec either writes values or reads them, so that one function describes
// a format in both directions. Reading never panics, and allocates in
// proportion to the input; after a failure it changes nothing more.
type Codec struct {
	buf             []byte
	reading, failed bool
}

// Writer returns a codec that appends to buf.
func Writer(buf []byte) Codec { return Codec{buf: buf} }

// Reader returns a codec that consumes data.
func Reader(data []byte) Codec { return Codec{buf: data, reading: true} }

// Bytes returns what has been written, or what is left to read.
func (c *Codec) Bytes() []byte { return c.buf }

// OK says that all that was read was well formed.
func (c *Codec) OK() bool { return !c.failed }

// More says whether to code the fields that were added at the end of a stored format.
// They are always written, and are read if the input has them.
func (c *Codec) More() bool { return !c.reading || len(c.buf) > 0 }

// Require fails a read whose values do not meet a condition.
func (c *Codec) Require(condition bool) {
	if c.reading && !condition {
		c.failed, c.buf = true, nil
	}
}

// Int codes a number that is not negative.
func Int[T ~int | ~int64 | ~uint8 | ~uint32 | ~uint64](c *Codec, v *T) {
	if !c.reading {
		c.buf = binary.AppendUvarint(c.buf, uint64(*v))
		return
	}
	raw, n := binary.Uvarint(c.buf)
	value := T(raw)
	if c.Require(n > 0 && value >= 0 && uint64(value) == raw); c.OK() {
		*v, c.buf = value, c.buf[n:]
	}
}

// Time codes a reading of the clock, which may be negative.
func (c *Codec) Time(v *time.Duration) {
	bits := uint64(*v)
	Int(c, &bits)
	*v = time.Duration(bits)
}

// Bool codes a flag.
func (c *Codec) Bool(v *bool) {
	var bit uint8
	if *v {
		bit = 1
	}
	Int(c, &bit)
	*v = bit != 0
}

// Slice codes at most limit bytes. What it reads is part of the input.
func (c *Codec) Slice(v *[]byte, limit int) {
	n := c.length(len(*v), limit)
	if c.reading {
		*v, c.buf = c.buf[:n:n], c.buf[n:]
	} else {
		c.buf = append(c.buf, *v...)
	}
}

// String codes text of at most limit bytes.
func (c *Codec) String(v *string, limit int) {
	n := c.length(len(*v), limit)
	if c.reading {
		*v, c.buf = string(c.buf[:n]), c.buf[n:]
	} else {
		c.buf = append(c.buf, *v...)
	}
}

// List codes at most limit items, each of which takes a byte or more.
func List[T any](c *Codec, items *[]T, limit int, code func(*Codec, *T)) {
	n := c.length(len(*items), limit)
	if c.reading {
		*items = make([]T, n)
	}
	for i := range *items {
		code(c, &(*items)[i])
	}
}

func (c *Codec) length(n, limit int) int {
	Int(c, &n)
	if c.Require(n <= limit && n <= len(c.buf)); c.failed {
		return 0
	}
	return n
}

// A Body is a message that a [Codec] can write and read.
type Body interface{ Code(*Codec) }

// A Coder codes whole messages. It holds the codec, which would otherwise be
// allocated for each.
type Coder struct{ codec Codec }

// Encode appends a message to buf.
func (c *Coder) Encode(buf []byte, body Body) []byte {
	c.codec = Writer(buf)
	body.Code(&c.codec)
	return c.codec.buf
}

// Decode reads all of data into body, and says whether it was well formed.
func (c *Coder) Decode(data []byte, body Body) bool {
	c.codec = Reader(data)
	body.Code(&c.codec)
	return c.codec.OK() && len(c.codec.buf) == 0
}

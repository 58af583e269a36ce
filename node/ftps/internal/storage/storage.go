// Package storage is what a protocol knows of a disk: a small state and a run of
// numbered records, which change together or not at all. Package disk keeps them
// in a file, and a trial keeps them in an [Image].
package storage

import (
	"math"

	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// An Update is one atomic write. Nobody may change its bytes afterwards.
type Update struct {
	// State replaces the state, unless it is empty.
	State []byte
	// First is the number of the oldest record to keep. It falls only if all records are replaced.
	First int
	// Records replace all records from the number From on. From is at least First,
	// and leaves no hole.
	From    int
	Records [][]byte
	// Notes replace the notes.
	Notes []byte
}

// Code describes the format.
func (u *Update) Code(c *wire.Codec) {
	c.Slice(&u.State, math.MaxInt)
	wire.Int(c, &u.First)
	wire.Int(c, &u.From)
	codeRecords(c, &u.Records)
	c.Slice(&u.Notes, math.MaxInt)
}

func codeRecords(c *wire.Codec, records *[][]byte) {
	wire.List(c, records, math.MaxInt, func(c *wire.Codec, record *[]byte) { c.Slice(record, math.MaxInt) })
}

// An Image is all that a disk holds. The zero value is a new disk.
type Image struct {
	State []byte
	// First is the number of Records[0].
	First   int
	Records [][]byte
	// Notes are a second state, which is small and changes with every update.
	Notes []byte
}

// Code describes the format.
func (i *Image) Code(c *wire.Codec) {
	c.Slice(&i.State, math.MaxInt)
	wire.Int(c, &i.First)
	codeRecords(c, &i.Records)
	c.Slice(&i.Notes, math.MaxInt)
}

// Apply makes an update.
func (i *Image) Apply(u Update) {
	if len(u.State) > 0 {
		i.State = u.State
	}
	i.Notes = u.Notes
	dropped := min(max(u.First-i.First, 0), len(i.Records))
	clear(i.Records[:dropped])
	i.First, i.Records = u.First, append(i.Records[dropped:][:u.From-u.First], u.Records...)
}

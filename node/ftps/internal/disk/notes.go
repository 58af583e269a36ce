package disk

import (
	"errors"
	"io/fs"
	"os"

	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Note replaces the notes. They outlive the process, but perhaps not a power failure.
func (d *Disk) Note(notes []byte) (err error) {
	if d.notes == nil {
		if d.notes, err = os.OpenFile(d.notesPath, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
			return err
		}
	}
	// They begin with their length, since the file may hold the end of longer ones.
	c, sealed := wire.Writer(nil), seal(nil, notes)
	c.Slice(&sealed, len(sealed))
	_, err = d.notes.WriteAt(c.Bytes(), 0)
	return err
}

// readNotes takes torn notes for none.
func (d *Disk) readNotes() ([]byte, error) {
	data, err := os.ReadFile(d.notesPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var sealed []byte
	c := wire.Reader(data)
	c.Slice(&sealed, len(data))
	notes, _ := unseal(nil, sealed)
	return notes, err
}

package server

import (
	"errors"

	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A Disk keeps a server's replica across restarts.
type Disk interface {
	// Write returns once a crash can no longer undo the update. Topics are created
	// so seldom that the server waits for it. After an error the server is silent,
	// and its owner should end it.
	Write(storage.Update) error
}

// kept is the state on disk. The records are the table's entries.
type kept struct {
	// counter is the last view's. Later views must have higher ones, since those
	// become epochs.
	counter, epoch, delivered int
}

func (k *kept) Code(c *wire.Codec) {
	wire.Int(c, &k.counter)
	wire.Int(c, &k.epoch)
	wire.Int(c, &k.delivered)
}

// A keeper is the part of a replica that knows its disk.
type keeper struct {
	disk Disk
	kept kept
	// onDisk counts the table's first entries that the disk has.
	onDisk int
	broken bool
}

// Keep has a server that has not started go on from what its disk holds, and write
// each change there before it tells anyone. It then counts toward a majority as
// soon as it is back.
func (s *Server) Keep(disk Disk, image storage.Image) error {
	r := &s.replica
	ok := len(image.State) == 0 || r.coder.Decode(image.State, &r.kept)
	for _, record := range image.Records {
		var entry directory.Entry
		ok = ok && r.coder.Decode(record, &entry)
		if ok {
			r.table.Append(entry)
		}
	}
	if !ok || r.table.Len() != len(image.Records) || r.kept.delivered > r.table.Len() {
		return errors.New("the list of topics is malformed")
	}
	r.disk, r.onDisk, r.epoch, r.delivered = disk, r.table.Len(), r.kept.epoch, r.kept.delivered
	return nil
}

// keep returns false if the replica must stay silent.
func (r *replica) keep() bool {
	now := kept{r.view.ID.Counter, r.epoch, r.delivered}
	if r.disk == nil || r.broken || now == r.kept && r.onDisk == r.table.Len() {
		return !r.broken
	}
	update := storage.Update{State: r.coder.Encode(nil, &now), From: r.onDisk}
	for _, entry := range r.table.Entries()[r.onDisk:] {
		update.Records = append(update.Records, r.coder.Encode(nil, &entry))
	}
	r.kept, r.onDisk, r.broken = now, r.table.Len(), r.disk.Write(update) != nil
	return !r.broken
}

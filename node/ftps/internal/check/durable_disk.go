package check

import (
	"errors"

	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A disk is what a store has synced. See [history.Sector].
type disk struct {
	image   storage.Image
	partial []byte
	// last is the entry with which it ends.
	last int
}

func (d *disk) keep(sector *history.Sector) error {
	if d.partial = append(d.partial, sector.Data...); !sector.Last {
		return nil
	}
	var update storage.Update
	if !new(wire.Coder).Decode(d.partial, &update) {
		return errors.New("a store wrote a malformed update")
	}
	d.image.Apply(update)
	d.partial = nil
	return nil
}

func (d *Durable) mount(store wire.Member) {
	s := d.stores[store.Node]
	if s.partial = nil; store.Incarnation != d.trial.Incarnation(store.Node) {
		return
	}
	var coder wire.Coder
	for _, sector := range history.Sectors(coder.Encode(nil, &s.image)) {
		d.trial.Input(store.Node, coder.Encode(nil, &sector))
	}
}

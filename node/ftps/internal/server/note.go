package server

import (
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A note is a multicast among the servers.
type note struct {
	kind    noteKind
	summary summary
	entry   directory.Entry
	receipt receipt
}

type noteKind uint8

const (
	summaryNote  noteKind = iota // what I bring to this view
	transferNote                 // an entry of the state that the view adopts
	updateNote                   // a new entry, from the coordinator
	receiptNote                  // how much I hold
)

// A summary describes a server's state as it enters a view.
type summary struct {
	configured int
	// epoch is the counter of the last majority view whose state it adopted. It
	// is 0 for a server that is new or has restarted with no disk, which has no vote.
	epoch           int
	held, delivered int
}

// A receipt gives the entries that a server holds, and the coordinator's last
// roll call that it has heard.
type receipt struct{ held, roll int }

func (n *note) Code(c *wire.Codec) {
	wire.Int(c, &n.kind)
	switch n.kind {
	case summaryNote:
		wire.Int(c, &n.summary.configured)
		wire.Int(c, &n.summary.epoch)
		wire.Int(c, &n.summary.held)
		wire.Int(c, &n.summary.delivered)
	case transferNote, updateNote:
		n.entry.Code(c)
	case receiptNote:
		wire.Int(c, &n.receipt.held)
		wire.Int(c, &n.receipt.roll)
	default:
		c.Require(false)
	}
}

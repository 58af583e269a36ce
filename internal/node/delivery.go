package node

import (
	"errors"
	"time"
)

// Delivery says what a transport may do to messages. Its zero value is that of TCP:
// within one connection, the messages of a stream arrive once and in order.
type Delivery struct {
	// Unordered says that any message may overtake another.
	Unordered bool `json:",omitempty"`
	// Lossy says that messages are datagrams, which may also be lost or repeated
	// without a PeerDown. The other fields are zero without it.
	Lossy bool `json:",omitempty"`
	// MaxMessage is the most bytes that a datagram holds. A larger message fails the trial.
	MaxMessage int `json:",omitempty"`
	// Patience is how long to wait for an answer on this network before taking it for lost.
	Patience time.Duration `json:",omitempty"`
}

// CheckDelivery says what a workload needs that a transport does not promise. The
// error's text follows the transport's name.
func CheckDelivery(w Workload, d Delivery) error {
	switch {
	case w.ToleratesLoss:
		return nil
	case d.Lossy:
		return errors.New("may lose, repeat or reorder messages, and the workload does not declare ToleratesLoss")
	case d.Unordered && !w.ToleratesDisorder:
		return errors.New("may reorder messages, and the workload does not declare ToleratesDisorder")
	}
	return nil
}

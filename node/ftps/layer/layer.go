// Package layer lets a program add layers to FTPS, above view synchrony. It
// registers a [Definition], and an XML stack then names it. docs/ftps.md is
// the manual, and bench/examples/tokenorder an example.
//
// A layer is a pure state machine, like a protocol. It is made anew for each view,
// and its methods are called one at a time. Within a view every member has a log,
// which holds the batches of messages and the notes that it sent. The layers below
// bring each log to every member in order, and end the view only when the members
// that go on together hold the same entries.
package layer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// A Property is a promise that the checker of a trial holds a stack to, beyond those
// of view synchrony. Properties are combined with |.
type Property uint

// The properties.
const (
	// TotalOrder says that members which go from one view to the same next view
	// deliver the messages of the first in the same order.
	TotalOrder Property = 1 << iota
	// CausalOrder says that a member delivers a message only after all those that its
	// sender had delivered, in the same view, before it published that message.
	CausalOrder
)

// A Definition describes a layer. Exactly one of NewOrder and NewCodec is set.
type Definition struct {
	// Name is what a stack calls the layer, in any case. It is a letter, and then up
	// to 31 letters, digits and hyphens.
	Name       string
	Properties Property
	// Settings are the attributes that the layer's element may have. Derive and File
	// are not supported.
	Settings []node.Param
	// NewOrder starts a view. Of the group it may call only Self, Size and Now.
	NewOrder func(group Group, settings node.Params) Order
	// NewCodec starts a view.
	NewCodec func(settings node.Params) Codec
}

// An Order decides when the entries of the logs are delivered. It can only deliver
// each log from its start, so every sender's own order is kept. A stack has at most
// one. It may also be a [Stamper] and a [Waiter].
type Order interface {
	// Arrived is called once for each new entry of a log, also of this member's own,
	// until the view begins to end. [Group.Next] may show the entry earlier.
	Arrived(sender int)
	// Flush is called when [Group.FlushAfter] has asked for it, and at other times too.
	// It is the place to send one note about many arrivals.
	Flush()
	// Finish ends the view. The logs are now final, and the same at all members that go
	// on together, though they may have grown without a call to Arrived. Those members
	// must deliver the same entries, and among them all that they sent themselves.
	// Entries that are not delivered now are dropped.
	Finish()
}

// A Stamper is an [Order] that puts a header on each batch of messages.
type Stamper interface {
	// Stamp appends the header of the batch that this member is about to send, of at
	// most 64 KiB. It may be called during [Group.Deliver], and must not call the
	// group's Deliver or Send.
	Stamp(header []byte) []byte
}

// A Waiter is an [Order] in which a member's own messages can wait for another member.
type Waiter interface {
	// Awaited returns that member. It is evicted if the wait outlasts evict-after.
	Awaited() int
}

// A Codec changes the bytes of each batch of messages, for example to compress them.
// It does not see notes or stamps.
type Codec interface {
	// Encode appends the encoded batch to dst. It must append at least one byte, and all
	// codecs together may add at most 64 KiB.
	Encode(dst, batch []byte) []byte
	// Decode appends the original to dst. It sees each sender's batches in order. After
	// an error the batch is dropped, which fails a trial.
	Decode(dst, encoded []byte, sender int) ([]byte, error)
}

// An Entry is a batch of messages, or a note from [Group.Send].
type Entry struct {
	IsNote bool
	// Data is the note, or the batch's stamp. It is valid until the entry is delivered.
	// It came over the network, so a layer must not panic on any value.
	Data []byte
}

// A Group is one view, as an [Order] sees it. Members are known by their rank, from 0
// up to Size. Only FTPS implements it, so it can gain methods.
type Group interface {
	Self() int
	Size() int
	// Now reads the clock of [node.Env].
	Now() time.Duration

	// Next returns the first entry of a member's log that is not delivered, if it has arrived.
	Next(sender int) (entry Entry, ok bool)
	// Deliver passes that entry's messages up, or discards it if it is a note. A sender's
	// window is freed only by delivery, so the window also bounds what waits in a layer.
	Deliver(sender int)

	// Send copies a note of 1 byte to 64 KiB into this member's log. During
	// [Order.Finish] it does nothing.
	Send(note []byte)
	// FlushAfter starts or moves the layer's one timer. A delay of zero ends after the
	// messages that have already arrived.
	FlushAfter(delay time.Duration)

	node.Sealed
}

var registry struct {
	sync.Mutex
	definitions []Definition
}

// Register adds a layer. Call it from an init function, since every process of a
// trial must know the layer. It panics if the definition is invalid, or its name taken.
func Register(d Definition) {
	registry.Lock()
	defer registry.Unlock()
	if problem := d.problem(); problem != "" {
		panic(fmt.Sprintf("layer %q %s", d.Name, problem))
	}
	registry.definitions = append(registry.definitions, d)
}

func (d Definition) problem() string {
	switch {
	case !regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]{0,31}$`).MatchString(d.Name):
		return "needs a name of a letter and then up to 31 letters, digits and hyphens"
	case slices.ContainsFunc(registry.definitions, func(other Definition) bool { return strings.EqualFold(other.Name, d.Name) }):
		return "is registered twice"
	case (d.NewOrder == nil) == (d.NewCodec == nil):
		return "needs exactly one of NewOrder and NewCodec"
	case d.Properties&^(TotalOrder|CausalOrder) != 0:
		return "declares an unknown property"
	case slices.ContainsFunc(d.Settings, func(p node.Param) bool { return p.Name == "name" || p.Derive != nil || p.File }):
		return `has a setting that is called "name", is derived, or takes a file`
	}
	return ""
}

// Registered returns the layers that this program has added.
func Registered() []Definition {
	registry.Lock()
	defer registry.Unlock()
	return slices.Clone(registry.definitions)
}

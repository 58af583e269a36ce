package group

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/order"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/ftps/layer"
)

// stampLengthBytes start each batch of messages if the order stamps them.
const stampLengthBytes = 4

// layers are those above view synchrony, in one view. They are the [layer.Group] of
// their order.
type layers struct {
	node.Seal
	group   *Group
	order   layer.Order
	stamper layer.Stamper
	codecs  []layer.Codec // from the top down

	// announced counts the entries of this member's log that the order was told of.
	announced       int
	flushing, timed bool
	// cut is nil until the view ends.
	cut []int
	// Each codec reads one buffer of a pair and writes the other.
	encoded, decoded [2][]byte
	stamped          []byte
}

// startLayers makes the layers of a new view.
func (g *Group) startLayers() {
	g.stopLayers()
	l := &layers{group: g}
	g.layers, l.order = l, order.FIFO{Group: l}
	for _, named := range g.named {
		if named.NewOrder != nil {
			l.order = named.NewOrder(l, named.Values)
		} else {
			l.codecs = append(l.codecs, named.NewCodec(named.Values))
		}
	}
	l.stamper, _ = l.order.(layer.Stamper)
}

func (g *Group) stopLayers() {
	if g.layers != nil && g.layers.timed {
		g.hub.Env.StopTimer(layerTimer(g.id))
	}
}

func (l *layers) Self() int          { return l.group.rank }
func (l *layers) Size() int          { return len(l.group.peers) }
func (l *layers) Now() time.Duration { return l.group.hub.Env.Now() }

func (l *layers) hasNext(sender int) bool {
	log := &l.group.peers[sender].log
	if l.cut != nil {
		return log.delivered < l.cut[sender]
	}
	return log.delivered < log.received()
}

func (l *layers) Next(sender int) (layer.Entry, bool) {
	if !l.hasNext(sender) {
		return layer.Entry{}, false
	}
	log := &l.group.peers[sender].log
	b := log.at(log.delivered + 1)
	if b.isOrder {
		return layer.Entry{IsNote: true, Data: b.body}, true
	}
	stamp, _ := l.split(b.body)
	return layer.Entry{Data: stamp}, true
}

func (l *layers) Deliver(sender int) {
	if !l.hasNext(sender) {
		panic(fmt.Sprintf("a layer of the QoS %q delivered an entry that has not arrived", l.group.stack.Name))
	}
	l.group.deliverNext(sender)
}

func (l *layers) Send(note []byte) {
	g := l.group
	if len(note) == 0 || len(note) > wire.MaxExtra {
		panic(fmt.Sprintf("a layer of the QoS %q sent a note of %d bytes, where 1 to %d are allowed", g.stack.Name, len(note), wire.MaxExtra))
	}
	if g.blocked {
		return
	}
	if g.emit(wire.Order, note, 0); !l.flushing {
		g.wake()
	}
}

func (l *layers) FlushAfter(delay time.Duration) {
	g := l.group
	if delay > 0 {
		l.timed = true
		g.hub.Env.SetTimer(layerTimer(g.id), delay)
		return
	}
	g.stopLayers()
	l.timed = false
	g.wake()
}

// flush lets the order speak, and then tells it of what this member has sent.
func (l *layers) flush() {
	l.flushing = true
	l.order.Flush()
	l.flushing = false
	for sent := l.group.peers[l.Self()].log.received(); l.announced < sent; l.announced++ {
		l.arrived(l.Self())
	}
}

func (l *layers) arrived(sender int) {
	own := &l.group.peers[l.Self()].log
	before := own.delivered
	if l.order.Arrived(sender); own.delivered > before {
		l.group.releaseStable()
	}
}

// finish delivers up to the cut, to end the view.
func (l *layers) finish(cut []int) {
	l.cut = cut
	l.order.Finish()
}

// awaited returns the rank for which this member's own messages wait, or -1.
func (l *layers) awaited() int {
	if waiter, ok := l.order.(layer.Waiter); ok {
		if rank := waiter.Awaited(); rank >= 0 && rank < l.Size() {
			return rank
		}
	}
	return -1
}

// encode takes a batch of messages down through the layers.
func (l *layers) encode(batch []byte) []byte {
	limit := len(batch) + wire.MaxExtra
	for i, codec := range l.codecs {
		l.encoded[i%2] = codec.Encode(l.encoded[i%2][:0], batch)
		batch = l.encoded[i%2]
	}
	if len(batch) == 0 || len(batch) > limit {
		panic(fmt.Sprintf("the codecs of the QoS %q made a batch of %d bytes, where 1 to %d are allowed", l.group.stack.Name, len(batch), limit))
	}
	if l.stamper == nil {
		return batch
	}
	l.stamped = l.stamper.Stamp(append(l.stamped[:0], make([]byte, stampLengthBytes)...))
	size := len(l.stamped) - stampLengthBytes
	if size < 0 || size > wire.MaxExtra {
		panic(fmt.Sprintf("a layer of the QoS %q must append a stamp of at most %d bytes to its argument", l.group.stack.Name, wire.MaxExtra))
	}
	binary.LittleEndian.PutUint32(l.stamped, uint32(size))
	l.stamped = append(l.stamped, batch...)
	return l.stamped
}

// split returns nothing for a malformed batch.
func (l *layers) split(body []byte) (stamp, rest []byte) {
	if l.stamper == nil {
		return nil, body
	}
	if len(body) < stampLengthBytes {
		return nil, nil
	}
	size, body := binary.LittleEndian.Uint32(body), body[stampLengthBytes:]
	if uint64(size) > uint64(len(body)) {
		return nil, nil
	}
	return body[:size:size], body[size:]
}

// decode undoes encode, and returns nothing if it cannot.
func (l *layers) decode(body []byte, sender int) []byte {
	_, batch := l.split(body)
	for i, codec := range slices.Backward(l.codecs) {
		var err error
		if batch, err = codec.Decode(l.decoded[i%2][:0], batch, sender); err != nil {
			return nil
		}
		l.decoded[i%2] = batch
	}
	return batch
}

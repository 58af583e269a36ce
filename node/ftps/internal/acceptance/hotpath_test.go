package acceptance

import (
	"fmt"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// BenchmarkPublication takes 128 bytes from the pacer, through the layers, to
// four recorders. It leaves out the transport.
func BenchmarkPublication(b *testing.B) {
	for _, qos := range []string{"sv", "sv+ot", "sv+causal"} {
		for _, batch := range []int{1, 200} {
			b.Run(fmt.Sprintf("qos=%s/batch=%d", qos, batch), func(b *testing.B) {
				d := newDesk(b, 5, "qos="+qos, fmt.Sprint("publish-rate=", batch*int(time.Second/turn)))
				d.run(200 * time.Millisecond)
				b.ReportAllocs()
				b.ResetTimer()
				d.run(time.Duration((b.N+batch-1)/batch) * turn)
			})
		}
	}
}

// What remains belongs to the ticks, of which there are far fewer.
func TestPublicationsAllocateNothing(t *testing.T) {
	const publications, subscribers, size = 5000, 4, 128
	for _, qos := range []string{"sv", "sv+ot", "sv+causal"} {
		d := newDesk(t, 1+subscribers, "qos="+qos, "publish-rate=10000")
		allocations := testing.AllocsPerRun(1, func() { d.run(publications * turn) })
		if allocations > publications/20 || d.carried < 2*publications*subscribers*size {
			t.Errorf("%s: %g allocations for %d publications, and %d bytes carried", qos, allocations, publications, d.carried)
		}
	}
}

// FuzzAnyMessage hands any process of a running system any message, from a
// member or a stranger. The system must then go on for a while without a panic.
func FuzzAnyMessage(f *testing.F) {
	const server, service, stranger = 3, 4, 5
	add := func(to, from uint8, kind node.Kind, body wire.Body) {
		f.Add(to, from, uint8(kind), new(wire.Coder).Encode(nil, body))
	}
	sv := stack.ViewSynchrony()
	add(server, stranger, wire.Request, &directory.Request{Intent: directory.Announce, Topic: "new", Stack: sv})
	add(1, server, wire.Reply, &directory.Reply{Entry: directory.Entry{Topic: "0", Number: 1, Stack: sv}})
	add(service, stranger, wire.Advert, &gossip.Advert{Group: sv.Group(1), Lifetime: time.Hour, Members: []node.ID{stranger, 0, 1}})
	add(2, service, wire.Hints, &gossip.Hints{Group: sv.Group(1), Token: 2, Nodes: []node.ID{0, 2, stranger}})
	for kind := range wire.Messages() {
		f.Add(uint8(1), uint8(2), uint8(kind), []byte{})
	}
	f.Fuzz(func(t *testing.T, to, from, kind uint8, data []byte) {
		d := newDesk(t, 2, "servers=1", "publish-rate=20")
		l := letter{from: node.ID(1 + (from-1)%stranger), to: node.ID(1 + (to-1)%service), Message: node.Message{Kind: node.Kind(kind), Data: data}}
		if l.from != l.to {
			d.mail = append(d.mail, l)
		}
		d.run(3 * time.Second)
	})
}

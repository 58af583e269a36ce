// Package transporttest is the conformance suite that every transport must
// pass on every network.
package transporttest

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/transport"
)

// patience is how long a wait may take before it counts as a hang.
const patience = 90 * time.Second

// A Network joins peers 1 to MaxPeers for one test.
type Network interface {
	// Stack is called each time that a peer starts.
	Stack(p transport.Peer) transport.Stack
	Address(p transport.Peer) netip.AddrPort
	// Leave is called before a peer stops.
	Leave(p transport.Peer)
}

// MaxPeers is the most that a test of the suite starts.
const MaxPeers = 4

// A World drives some endpoints from the test's own goroutine.
type World struct {
	t         testing.TB
	network   Network
	settings  transport.Settings
	authority *transport.Authority
	nodes     []*Node
	starts    int

	// Listen opens each endpoint. A test may wrap it.
	Listen func(transport.Config) (*transport.Endpoint, error)
}

// NewWorld makes a world with no nodes, which the test's end closes.
func NewWorld(t testing.TB, network Network, settings transport.Settings) *World {
	authority, err := transport.NewAuthority()
	if err != nil {
		t.Fatal(err)
	}
	return &World{t: t, network: network, settings: settings, authority: authority, Listen: transport.Listen}
}

// Start opens a new incarnation of p, after any changes to its configuration.
func (w *World) Start(p transport.Peer, changes ...func(*transport.Config)) *Node {
	w.t.Helper()
	w.starts++
	config := transport.Config{
		Settings: w.settings, Self: p, Incarnation: w.starts,
		Stack: w.network.Stack(p), Address: w.network.Address, Credentials: w.issue(w.authority, p),
	}
	for _, change := range changes {
		change(&config)
	}
	endpoint, err := w.Listen(config)
	if err != nil {
		w.t.Fatal(err)
	}
	n := &Node{Endpoint: endpoint, ID: p, t: w.t, records: map[transport.Peer]*Record{}}
	w.nodes = append(w.nodes, n)
	w.t.Cleanup(func() { w.Stop(n) })
	return n
}

func (w *World) issue(authority *transport.Authority, p transport.Peer) transport.Credentials {
	credentials, err := authority.Issue(p)
	if err != nil {
		w.t.Fatal(err)
	}
	return credentials
}

// Stop closes a node.
func (w *World) Stop(n *Node) {
	if !slices.Contains(w.nodes, n) {
		return
	}
	w.nodes = slices.DeleteFunc(w.nodes, func(other *Node) bool { return other == n })
	w.network.Leave(n.ID)
	if err := n.Close(); err != nil {
		w.t.Errorf("closing node %d: %v", n.ID, err)
	}
}

// Until flushes and polls the nodes until done.
func (w *World) Until(what string, done func() bool) {
	w.t.Helper()
	deadline := time.After(patience)
	for {
		cases := []reflect.SelectCase{{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(deadline)}}
		var listening []*Node
		for _, n := range w.nodes {
			if !n.Deaf {
				listening = append(listening, n)
				cases = append(cases, reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(n.Ready())})
			}
		}
		finished := done()
		for _, n := range w.nodes {
			n.Flush()
		}
		if finished {
			return
		}
		chosen, _, _ := reflect.Select(cases)
		if chosen == 0 {
			w.t.Fatalf("gave up waiting for %s", what)
		}
		listening[chosen-1].Poll(listening[chosen-1])
	}
}

// Exchange has two nodes send each other a frame, and waits for both.
func (w *World) Exchange(a, b *Node) {
	w.t.Helper()
	there, back := a.Post(b.ID, 0, serialSize), b.Post(a.ID, 0, serialSize)
	w.Until("a frame each way", func() bool { return b.Of(a.ID).Has(there) && a.Of(b.ID).Has(back) })
}

// A Node is an endpoint that numbers what it sends and checks what it gets.
type Node struct {
	*transport.Endpoint
	ID transport.Peer
	// Deaf keeps the world from polling the node.
	Deaf bool
	// OnFrame, if set, is called after a frame is recorded.
	OnFrame func()

	t       testing.TB
	records map[transport.Peer]*Record
	posted  uint64
}

// A Record is what a node has been told of one peer.
type Record struct {
	Up                    bool
	Ups, Downs, Writables int
	Frames                []Frame
}

// A Frame is one that arrived intact. Serial is 0 if it is too short for one.
type Frame struct {
	Serial uint64
	Stream uint16
	Size   int
}

// Has says that a frame arrived.
func (r *Record) Has(f Frame) bool { return slices.Contains(r.Frames, f) }

// Of returns the record of a peer.
func (n *Node) Of(p transport.Peer) *Record {
	if n.records[p] == nil {
		n.records[p] = &Record{}
	}
	return n.records[p]
}

const serialSize = 8

// contents is the frame that a serial and a size stand for.
func contents(serial uint64, size int) []byte {
	// A period that is prime to every buffer's size shows a misplaced piece.
	period := append(binary.BigEndian.AppendUint64(nil, serial), "lossybenchh"...)
	return bytes.Repeat(period, size/len(period)+1)[:size]
}

// Post sends a frame of some size, and returns it as it should arrive.
func (n *Node) Post(to transport.Peer, stream uint16, size int) Frame {
	frame := Frame{Stream: stream, Size: size}
	if size >= serialSize {
		n.posted++
		frame.Serial = n.posted
	}
	data := contents(frame.Serial, size)
	split := min(size, 3)
	n.Send(to, stream, data[:split], data[split:])
	// Send must have copied it.
	clear(data)
	return frame
}

// Frame implements [transport.Handler].
func (n *Node) Frame(p transport.Peer, stream uint16, data []byte) {
	frame := Frame{Stream: stream, Size: len(data)}
	if len(data) >= serialSize {
		frame.Serial = binary.BigEndian.Uint64(data)
	}
	if !bytes.Equal(data, contents(frame.Serial, frame.Size)) {
		n.t.Errorf("node %d got a damaged frame from %d: %+v", n.ID, p, frame)
	}
	record := n.Of(p)
	if !record.Up {
		n.t.Errorf("node %d got a frame from %d while the link was down", n.ID, p)
	}
	record.Frames = append(record.Frames, frame)
	if n.OnFrame != nil {
		n.OnFrame()
	}
}

// Up implements [transport.Handler].
func (n *Node) Up(p transport.Peer) {
	record := n.Of(p)
	if record.Up {
		n.t.Errorf("node %d got Up twice for %d with no Down between", n.ID, p)
	}
	record.Up = true
	record.Ups++
}

// Down implements [transport.Handler].
func (n *Node) Down(p transport.Peer) {
	n.Of(p).Up = false
	n.Of(p).Downs++
}

// Writable implements [transport.Handler].
func (n *Node) Writable(p transport.Peer) { n.Of(p).Writables++ }

// Drop disconnects, which the endpoint does not report.
func (n *Node) Drop(p transport.Peer) {
	n.Disconnect(p)
	n.Of(p).Up = false
}

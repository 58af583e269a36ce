package transporttest

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lossybench/lossybench/internal/transport"
)

// Variants lists each transport that keeps order, with its defaults, and QUIC with its streams apart.
func Variants(t testing.TB) []transport.Settings {
	var variants []transport.Settings
	add := func(name string, params map[string]string) {
		settings, err := transport.Configure(name, params)
		if err != nil {
			t.Fatal(err)
		}
		variants = append(variants, settings)
	}
	for _, name := range Ordered() {
		add(name, nil)
	}
	add("quic", map[string]string{"quic-streams": "group"})
	return variants
}

// Ordered names the transports that, by default, lose nothing and keep each stream in order.
func Ordered() []string {
	return slices.DeleteFunc(transport.Names(), func(name string) bool { return !transport.Settings{Name: name}.Ordered() })
}

// Label names a variant.
func Label(s transport.Settings) string {
	if s.QUICStreams == "" {
		return s.Name
	}
	return s.Name + "-" + s.QUICStreams
}

// Run runs the suite over each variant, with a new network for each test.
func Run(t *testing.T, newNetwork func(*testing.T) Network) {
	tests := []struct {
		name string
		run  func(*World)
	}{
		{"frames arrive whole and in order", framesArriveInOrder},
		{"crossed dials make one link", crossedDialsMakeOneLink},
		{"a restarted peer is down then up", restartedPeerIsDownThenUp},
		{"a disconnect is told to the peer alone", disconnectIsToldToPeerAlone},
		{"nothing sent before down crosses to the next connection", nothingCrossesConnections},
		{"a failed dial is down and is repeated", failedDialIsRepeated},
		{"congestion ends with writable", congestionEndsWithWritable},
		{"too large a frame ends the link", largeFrameEndsLink},
		{"an impostor gets no link", impostorGetsNoLink},
		{"churn leaves no silent gap", churnLeavesNoSilentGap},
	}
	for _, settings := range Variants(t) {
		for _, test := range tests {
			t.Run(Label(settings)+"/"+test.name, func(t *testing.T) {
				t.Parallel()
				test.run(NewWorld(t, newNetwork(t), settings))
			})
		}
	}
}

// expect checks how often a node was told that a link came and went.
func (n *Node) expect(p transport.Peer, ups, downs int) {
	n.t.Helper()
	if r := n.Of(p); r.Ups != ups || r.Downs != downs {
		n.t.Errorf("node %d saw %d go up %d times and down %d, want %d and %d", n.ID, p, r.Ups, r.Downs, ups, downs)
	}
}

// linked starts two nodes, of which the first has dialled the second.
func (w *World) linked() (dialler, acceptor *Node) {
	dialler, acceptor = w.Start(1), w.Start(2)
	dialler.Connect(2)
	w.Until("the link", func() bool { return dialler.Of(2).Up && acceptor.Of(1).Up })
	return dialler, acceptor
}

func framesArriveInOrder(w *World) {
	a, b := w.Start(1), w.Start(2)
	var sent []Frame
	for i, size := range []int{0, 1, 8, 1017, 1018, 1019, 1452, 16 << 10, 70_000, transport.MaxFrameSize, 0, 9} {
		sent = append(sent, a.Post(2, uint16(i%3), size))
	}
	for i := range 2000 {
		sent = append(sent, a.Post(2, uint16(i%3)*0x7fff+1, 8+i%50))
		if i%7 == 0 {
			a.Flush()
		}
	}
	// The frames can arrive before their sender has been polled.
	w.Until("all frames", func() bool { return len(b.Of(1).Frames) >= len(sent) && a.Of(2).Ups > 0 })

	got := b.Of(1).Frames
	if w.settings.QUICStreams == "group" {
		byStream := func(x, y Frame) int { return cmp.Compare(x.Stream, y.Stream) }
		slices.SortStableFunc(sent, byStream)
		slices.SortStableFunc(got, byStream)
	}
	if !slices.Equal(got, sent) {
		w.t.Errorf("the %d frames that arrived are not the %d sent, in order", len(got), len(sent))
	}
	a.expect(2, 1, 0)
	b.expect(1, 1, 0)
}

func crossedDialsMakeOneLink(w *World) {
	var nodes []*Node
	for p := range transport.Peer(MaxPeers) {
		nodes = append(nodes, w.Start(p+1))
	}
	everyPair := func(yield func(a, b *Node) bool) {
		for _, a := range nodes {
			for _, b := range nodes {
				if a != b && !yield(a, b) {
					return
				}
			}
		}
	}
	// Later rounds give a losing connection the time to do harm.
	for round := 1; round <= 3; round++ {
		for a, b := range everyPair {
			a.Post(b.ID, uint16(round), 100)
		}
		for a, b := range everyPair {
			w.Until("a frame or a Down", func() bool { return len(a.Of(b.ID).Frames) == round || a.Of(b.ID).Downs > 0 })
			a.expect(b.ID, 1, 0)
		}
	}
}

func restartedPeerIsDownThenUp(w *World) {
	a, b := w.linked()
	w.Stop(a)
	a = w.Start(1)
	first := a.Post(2, 0, 100)
	w.Until("the new incarnation's frame", func() bool { return b.Of(1).Has(first) })
	w.Exchange(a, b)
	a.expect(2, 1, 0)
	b.expect(1, 2, 1)
}

func disconnectIsToldToPeerAlone(w *World) {
	a, b := w.linked()
	a.OnFrame = func() { a.Drop(2) }
	unsent := a.Post(2, 0, 100)
	a.Drop(2)
	a.Connect(2)
	w.Until("the second link", func() bool { return a.Of(2).Up && b.Of(1).Ups == 2 })
	if b.Of(1).Has(unsent) {
		w.t.Error("a frame outlived Disconnect")
	}

	// This time the handler disconnects, in the middle of a batch.
	first, _ := b.Post(1, 0, 100), b.Post(1, 0, 100)
	w.Until("the first frame", func() bool { return a.Of(2).Has(first) })
	a.OnFrame = nil
	a.Connect(2)
	w.Until("the third link", func() bool { return a.Of(2).Up && b.Of(1).Ups == 3 })
	if got := a.Of(2).Frames; len(got) != 1 {
		w.t.Errorf("frames were delivered after Disconnect: %v", got)
	}
	a.expect(2, 3, 0)
	b.expect(1, 3, 2)
}

func nothingCrossesConnections(w *World) {
	a, b := w.linked()
	// b's endpoint loses one connection and takes the next, and b is not told.
	b.Deaf = true
	a.Drop(2)
	a.Connect(2)
	w.Until("the second link", func() bool { return a.Of(2).Up })
	stale := b.Post(1, 0, 100)
	if !b.Congested(1) {
		w.t.Error("a link that drops frames invites more")
	}
	b.Flush()

	b.Deaf = false
	w.Until("Down, Up and Writable", func() bool { return b.Of(1).Ups == 2 && b.Of(1).Writables == 1 })
	w.Exchange(a, b)
	if a.Of(2).Has(stale) {
		w.t.Error("a frame sent before Down arrived on the next connection")
	}
	b.expect(1, 2, 1)
}

func failedDialIsRepeated(w *World) {
	a := w.Start(1)
	// An absent node fails a QUIC dial only by a timeout, and a foreign one at once.
	foreigner := w.Start(2, w.foreignCredentials)
	if w.settings.Name == "tcp" {
		w.Stop(foreigner)
	}
	lost := a.Post(2, 0, 100)
	w.Until("the dial to fail", func() bool { return a.Of(2).Downs == 1 })
	a.Post(2, 0, 100)
	w.Until("the next frame's Down", func() bool { return a.Of(2).Downs == 2 })

	w.Stop(foreigner)
	b := w.Start(2)
	w.Until("a redial", func() bool { return a.Of(2).Up })
	w.Exchange(a, b)
	if b.Of(1).Has(lost) || len(b.Of(1).Frames) != 1 {
		w.t.Errorf("frames outlived their Down: %v", b.Of(1).Frames)
	}
	a.expect(2, 1, 2)
}

func (w *World) foreignCredentials(c *transport.Config) {
	foreign, err := transport.NewAuthority()
	if err != nil {
		w.t.Fatal(err)
	}
	// It trusts the others, so that it is they who must refuse.
	trusted := c.Credentials.Authority
	c.Credentials = w.issue(foreign, c.Self)
	c.Credentials.Authority = trusted
}

func congestionEndsWithWritable(w *World) {
	a, b := w.linked()
	sent := 0
	for round := 1; round <= 2; round++ {
		for ; !a.Congested(2); sent++ {
			if a.Post(2, uint16(sent%2), 16<<10); sent > 1000 {
				w.t.Fatal("16 MB wait, and the link is not congested")
			}
		}
		w.Until("Writable", func() bool { return a.Of(2).Writables == round })
		if a.Congested(2) {
			w.t.Error("still congested after Writable")
		}
	}
	w.Until("all frames", func() bool { return len(b.Of(1).Frames) == sent })
	a.expect(2, 1, 0)
}

func largeFrameEndsLink(w *World) {
	a, b := w.linked()
	a.Send(2, 0, []byte{0}, make([]byte, transport.MaxFrameSize))
	w.Until("the link to break and come back", func() bool { return a.Of(2).Ups == 2 && b.Of(1).Ups == 2 })
	w.Exchange(a, b)
	a.expect(2, 2, 1)
	b.expect(1, 2, 1)
}

func impostorGetsNoLink(w *World) {
	if w.settings.Name == "tcp" {
		w.t.Skip("tcp has no authentication")
	}
	honest := w.Start(1)
	foreigner := w.Start(2, w.foreignCredentials)
	misnamed := w.Start(3, func(c *transport.Config) { c.Credentials = w.issue(w.authority, 4) })
	for _, impostor := range []*Node{foreigner, misnamed} {
		impostor.Post(1, 0, 100)
		w.Until("its dial to end", func() bool { return impostor.Of(1).Downs+impostor.Of(1).Ups > 0 })
		impostor.expect(1, 0, 1)
		impostor.Drop(1)
		honest.Post(impostor.ID, 0, 100)
		w.Until("the dial to it to end", func() bool { return honest.Of(impostor.ID).Downs+honest.Of(impostor.ID).Ups > 0 })
		honest.expect(impostor.ID, 0, 1)
	}
}

// churnLeavesNoSilentGap breaks a link at random from both ends. Each frame must
// arrive, or its sender must learn that it may not have; and between two Downs
// a receiver must see no gap.
func churnLeavesNoSilentGap(w *World) {
	nodes := []*Node{w.Start(1), w.Start(2)}
	for i, n := range nodes {
		record, lastUps := n.Of(nodes[1-i].ID), 0
		n.OnFrame = func() {
			if count := len(record.Frames); count > 1 {
				step := int64(record.Frames[count-1].Serial - record.Frames[count-2].Serial)
				if step < 1 || step > 1 && record.Ups == lastUps {
					w.t.Errorf("node %d got %v on one connection", n.ID, record.Frames[count-2:])
				}
			}
			lastUps = record.Ups
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 120 {
		i := random.IntN(2)
		from, to := nodes[i], nodes[1-i]
		downs := from.Of(to.ID).Downs
		frame := from.Post(to.ID, 0, 8+random.IntN(3000))
		switch random.IntN(8) {
		case 0:
			from.Drop(to.ID)
			from.Connect(to.ID)
		case 1, 2:
			from.Flush()
		case 3, 4:
			w.Until("a frame or a Down", func() bool { return to.Of(from.ID).Has(frame) || from.Of(to.ID).Downs > downs })
		}
	}
}

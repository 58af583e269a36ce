package transport_test

import (
	"net"
	"slices"
	"testing"

	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/internal/transport/transporttest"
)

func eachUnordered(t *testing.T, test func(*testing.T, *transporttest.World, transport.Settings)) {
	t.Parallel()
	for _, settings := range []transport.Settings{{Name: "udp"}, {Name: "quic-datagram"}, {Name: "quic", QUICStreams: "message"}} {
		t.Run(transporttest.Label(settings), func(t *testing.T) {
			t.Parallel()
			test(t, transporttest.NewWorld(t, &transporttest.Loopback{}, settings), settings)
		})
	}
}

// The bursts are longer than quic-go's queue of datagrams to send, and too short for loopback to lose any.
func TestUnorderedFramesArriveWholeUpToTheLargest(t *testing.T) {
	eachUnordered(t, func(t *testing.T, w *transporttest.World, settings transport.Settings) {
		a, b := w.Start(1), w.Start(2)
		w.Exchange(a, b)
		largest := transport.MaxFrameSize
		if settings.Delivery(1500).Lossy {
			largest = settings.Delivery(1500).MaxMessage + transport.DatagramHeader
		}
		for range 3 {
			sent := []transporttest.Frame{a.Post(2, 0, 0), a.Post(2, 7, largest)}
			for i := range 60 {
				sent = append(sent, a.Post(2, uint16(i%3), 8+i))
			}
			before := len(b.Of(1).Frames)
			w.Until("the burst", func() bool { return len(b.Of(1).Frames) == before+len(sent) })
			if i := slices.IndexFunc(sent, func(f transporttest.Frame) bool { return !b.Of(1).Has(f) }); i >= 0 {
				t.Fatalf("%+v is missing", sent[i])
			}
		}
		if a.Of(2).Downs+b.Of(1).Downs > 0 || a.Stats().Datagrams.Sent != b.Stats().Datagrams.Arrived {
			t.Errorf("the link broke, or %+v and %+v disagree", a.Stats().Datagrams, b.Stats().Datagrams)
		}
	})
}

func TestTooLargeADatagramIsLostAndLeavesItsLinkUp(t *testing.T) {
	eachUnordered(t, func(t *testing.T, w *transporttest.World, settings transport.Settings) {
		if !settings.Delivery(1500).Lossy {
			return
		}
		a, b := w.Start(1), w.Start(2)
		w.Exchange(a, b)
		a.Post(2, 0, 1500)
		w.Exchange(a, b)
		if a.Of(2).Downs > 0 || a.Stats().Datagrams.Sent != 3 || b.Stats().Datagrams.Arrived != 2 {
			t.Errorf("%d breaks, with %+v and %+v", a.Of(2).Downs, a.Stats().Datagrams, b.Stats().Datagrams)
		}
	})
}

func TestUDPCountsTheDatagramsOfARestartedPeerAsNew(t *testing.T) {
	w, _ := onLoopback(t, "udp")
	a, b := w.Start(1), w.Start(2)
	w.Exchange(a, b)
	w.Stop(b)
	b = w.Start(2)
	b.Post(1, 0, 8)
	w.Until("the second frame", func() bool { return len(a.Of(2).Frames) == 2 })
	if r := a.Of(2); r.Ups != 1 || r.Downs != 0 || a.Stats().Datagrams.Arrived != 2 {
		t.Errorf("got %+v and %+v", r, a.Stats().Datagrams)
	}
}

func TestUDPIgnoresWhatNoPeerSent(t *testing.T) {
	w, network := onLoopback(t, "udp")
	a, b := w.Start(1), w.Start(2)
	stranger, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(network.Address(1)))
	if err != nil {
		t.Fatal(err)
	}
	defer stranger.Close()
	for _, datagram := range []string{"", "\x80", "\x02\x00", "\x02\x00\x00\x00\x09\x00\x00from another port"} {
		if _, err := stranger.Write([]byte(datagram)); err != nil {
			t.Fatal(err)
		}
	}
	w.Exchange(a, b)
	if frames := a.Of(2).Frames; len(frames) != 1 {
		t.Errorf("got %+v", frames)
	}
}

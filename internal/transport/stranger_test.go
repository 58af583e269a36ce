package transport_test

import (
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/internal/transport/transporttest"
)

// call opens a plain socket to the port that the test's own peer 1 listens on.
func call(t *testing.T, network *transporttest.Loopback, name string) net.Conn {
	t.Helper()
	protocol := "tcp4"
	if name == "quic" {
		protocol = "udp4"
	}
	conn, err := net.Dial(protocol, network.Address(1).String())
	if err == nil {
		t.Cleanup(func() { conn.Close() })
		err = conn.SetDeadline(time.Now().Add(time.Minute))
	}
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func expectHangUp(t *testing.T, conn net.Conn) {
	t.Helper()
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the endpoint kept the connection")
	}
}

// greet says hello over tcp, and returns whether it was accepted.
func greet(t *testing.T, conn net.Conn, hello []byte) bool {
	t.Helper()
	_, err := conn.Write(hello)
	if err == nil {
		_, err = io.ReadFull(conn, hello)
	}
	if err != nil {
		t.Fatal(err)
	}
	return !transport.Declines(hello)
}

func frameHeader(size uint32) []byte { return append(binary.BigEndian.AppendUint32(nil, size), 0, 0) }

func TestAStrangersBytesLeaveNoTrace(t *testing.T) {
	eachTransport(t, func(t *testing.T, name string) {
		w, network := onLoopback(t, name)
		a, b := w.Start(1), w.Start(2)
		w.Exchange(a, b)
		random := rand.NewChaCha8([32]byte{})
		// The starts of HTTP, of a TLS record, of a QUIC Initial and of a hello.
		starts := []string{"", "GET / HTTP/1.1\r\n", "\x16\x03\x01\x01\x00", "\xc0\x00\x00\x00\x01\x08", "LSB\x01\x02"}
		for _, start := range slices.Repeat(starts, 10) {
			noise := make([]byte, 1300)
			_, _ = random.Read(noise)
			copy(noise, start)
			conn := call(t, network, name)
			if _, err := conn.Write(noise); err != nil {
				t.Fatal(err)
			}
			if name != "quic" {
				expectHangUp(t, conn)
			}
		}
		w.Exchange(a, b)
		if links, _, reading := a.Held(); links != 1 || reading > 4<<10 || a.Of(2).Downs > 0 {
			t.Errorf("the endpoint holds %d links and %d bytes, and lost its peer %d times", links, reading, a.Of(2).Downs)
		}
	})
}

func TestAClaimedSizeAllocatesNothing(t *testing.T) {
	w, network := onLoopback(t, "tcp")
	a := w.Start(1)
	conn := call(t, network, "tcp")
	greet(t, conn, transport.Hello(9, 0, 1, 1))
	if _, err := conn.Write(slices.Concat(frameHeader(0), frameHeader(transport.MaxFrameSize))); err != nil {
		t.Fatal(err)
	}
	w.Until("the empty frame", func() bool { return len(a.Of(9).Frames) == 1 })
	if _, _, reading := a.Held(); reading > 4<<10 {
		t.Errorf("a header holds %d bytes", reading)
	}
}

func TestAnOversizedFrameEndsTheLinkAndLeavesNothing(t *testing.T) {
	w, network := onLoopback(t, "tcp")
	a := w.Start(1)
	conn := call(t, network, "tcp")
	greet(t, conn, transport.Hello(9, 0, 1, 1))
	if _, err := conn.Write(frameHeader(transport.MaxFrameSize + 1)); err != nil {
		t.Fatal(err)
	}
	w.Until("Down", func() bool { return a.Of(9).Downs == 1 })
	expectHangUp(t, conn)
	if links, _, _ := a.Held(); links != 0 {
		t.Errorf("the endpoint holds %d links", links)
	}
}

func TestASilentCallerIsDropped(t *testing.T) {
	for _, name := range []string{"tcp", "tls"} {
		w, network := onLoopback(t, name)
		w.Listen = transport.ListenWith(20*time.Millisecond, time.Minute, time.Minute)
		w.Start(1)
		expectHangUp(t, call(t, network, name))
	}
}

func TestASilentPeerGetsKeepAlivesAndThenGoesDown(t *testing.T) {
	w, network := onLoopback(t, "tcp")
	w.Listen = transport.ListenWith(time.Minute, time.Minute, 200*time.Millisecond)
	a := w.Start(1)
	conn := call(t, network, "tcp")
	greet(t, conn, transport.Hello(9, 0, 1, 1))
	w.Until("Down", func() bool { return a.Of(9).Downs == 1 })
	if heard, err := io.ReadAll(conn); !slices.Equal(heard, frameHeader(1<<32-1)) {
		t.Errorf("the peer heard %x and %v, want one keep-alive", heard, err)
	}
}

func TestALateHelloDoesNotEndANewerConnection(t *testing.T) {
	w, network := onLoopback(t, "tcp")
	w.Start(1)
	for _, c := range []struct {
		what         string
		incarnation  int
		life, serial uint64
		accepted     bool
	}{
		{"the first dial", 1, 5, 2, true},
		{"a dial that was given up", 1, 5, 1, false},
		{"an earlier incarnation", 0, 4, 9, false},
		{"a redial", 1, 5, 3, true},
		{"a restart", 2, 6, 1, true},
	} {
		if got := greet(t, call(t, network, "tcp"), transport.Hello(9, c.incarnation, c.life, c.serial)); got != c.accepted {
			t.Errorf("%s was accepted: %v", c.what, got)
		}
	}
}

func TestADeafPeerBoundsBothQueues(t *testing.T) {
	eachTransport(t, func(t *testing.T, name string) {
		w, _ := onLoopback(t, name)
		a, b := w.Start(1), w.Start(2)
		w.Exchange(a, b)
		b.Deaf = true
		frame := make([]byte, 1<<20)
		// Twice the bound is more than the stacks' own buffers add to it.
		for range 2 * transport.MaxQueued / len(frame) {
			a.Send(2, 0, nil, frame)
			a.Flush()
		}
		w.Until("the link to overflow", func() bool { return a.Of(2).Downs == 1 })
		if _, inbox, _ := b.Held(); inbox > 4<<20 {
			t.Errorf("%d bytes wait for Poll", inbox)
		}
	})
}

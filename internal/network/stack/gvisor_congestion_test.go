package stack

import (
	"io"
	"math"
	"net"
	"net/netip"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"

	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/transport"
)

const (
	oneWay       = 10 * time.Millisecond
	segmentBytes = 1420
)

// A delayLine is a node's device in virtual time. It delivers packets one by one,
// so that each is acknowledged on its own.
type delayLine struct {
	*channel.Endpoint
	node     *gVisorStack
	inFlight chan timedPacket
	// loses is asked about each packet that the node sends.
	loses chan func() bool
}

type timedPacket struct {
	due  time.Time
	data buffer.Buffer
}

func (l *delayLine) WritePackets(packets stack.PacketBufferList) (int, tcpip.Error) {
	loses := <-l.loses
	defer func() { l.loses <- loses }()
	for _, packet := range packets.AsSlice() {
		if !loses() {
			l.inFlight <- timedPacket{time.Now().Add(oneWay), packet.ToBuffer()}
		}
	}
	return packets.Len(), nil
}

// lose drops the packets whose number from now on, starting at 1, is chosen.
func (l *delayLine) lose(chosen func(number int) bool) {
	<-l.loses
	number := 0
	l.loses <- func() bool { number++; return chosen(number) }
}

// carry keeps the peer's workers paused between packets, since synctest does not
// see their own way of sleeping.
func (l *delayLine) carry(peer *delayLine, stop <-chan struct{}) {
	for {
		select {
		case <-stop:
			return
		case p := <-l.inFlight:
			time.Sleep(time.Until(p.due))
			packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: p.data})
			peer.InjectInbound(ipv4.ProtocolNumber, packet)
			packet.DecRef()
			peer.node.stack.Resume()
			peer.node.stack.Pause()
			time.Sleep(time.Microsecond)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A flow is one direction of a connection in virtual time.
type flow struct {
	*delayLine
	t        *testing.T
	from, to net.Conn
}

func (f flow) transfer(segments int) time.Duration {
	start := time.Now()
	must(f.t, f.to.SetReadDeadline(start.Add(time.Hour)))
	go func() { _, _ = f.from.Write(make([]byte, segments*segmentBytes)) }()
	_, err := io.CopyN(io.Discard, f.to, int64(segments*segmentBytes))
	must(f.t, err)
	took := time.Since(start)
	time.Sleep(2 * oneWay)
	return took
}

func eachDirection(t *testing.T, options transport.TCPOptions, test func(*testing.T, flow)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for sender, name := range []string{"dialled", "accepted"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lines, conns := connectInVirtualTime(t, options)
				test(t, flow{lines[sender], t, conns[sender], conns[1-sender]})
			})
		})
	}
}

func connectInVirtualTime(t *testing.T, options transport.TCPOptions) (lines [2]*delayLine, conns [2]net.Conn) {
	stop := make(chan struct{})
	for i := range lines {
		l := &delayLine{Endpoint: channel.New(0, 1500, ""), inFlight: make(chan timedPacket, 10_000), loses: make(chan func() bool, 1)}
		l.loses <- func() bool { return false }
		var err error
		l.node, err = newGVisorStack(Config{Node: i + 1, BufferBytes: minBufferBytes}, l)
		must(t, err)
		l.node.stack.Pause()
		lines[i] = l
	}
	go lines[0].carry(lines[1], stop)
	go lines[1].carry(lines[0], stop)
	t.Cleanup(func() {
		close(stop)
		time.Sleep(time.Second)
		for _, l := range lines {
			l.node.stack.Resume()
			l.node.stack.Destroy()
		}
	})
	address := netip.AddrPortFrom(Address(2), 80)
	listener, err := lines[1].node.ListenTCP(address, options)
	must(t, err)
	conns[0], err = lines[0].node.DialTCP(t.Context(), address, options)
	must(t, err)
	conns[1], err = listener.Accept()
	must(t, err)
	return lines, conns
}

func TestRenoMeetsTheMathisModel(t *testing.T) {
	eachDirection(t, transport.TCPOptions{Congestion: "reno"}, func(t *testing.T, f flow) {
		const segments, lossEvery = 4000, 100
		f.lose(func(number int) bool { return number%lossEvery == 0 })
		got, want := segments*float64(2*oneWay)/float64(f.transfer(segments)), math.Sqrt(1.5*lossEvery)
		if t.Logf("%.1f packets in a round trip; the model gives %.1f", got, want); math.Abs(got/want-1) > 0.2 {
			t.Fail()
		}
	})
}

func TestALoneLossCostsTheFloorAndARoundTrip(t *testing.T) {
	for _, floor := range []time.Duration{sockopt.DefaultRTOFloor, 15 * time.Millisecond} {
		eachDirection(t, transport.TCPOptions{RTOMin: floor}, func(t *testing.T, f flow) {
			for range 20 {
				f.transfer(1)
			}
			f.lose(func(number int) bool { return number == 1 })
			if cost, want := f.transfer(1)-oneWay, floor+2*oneWay; (cost - want).Abs() > time.Millisecond {
				t.Errorf("the loss cost %v, want %v", cost, want)
			}
		})
	}
}

func TestSmallMessagesDoNotOpenTheWindow(t *testing.T) {
	for _, name := range []string{"reno", "cubic"} {
		eachDirection(t, transport.TCPOptions{Congestion: name}, func(t *testing.T, f flow) {
			for range 100 {
				f.transfer(1)
			}
			// Slow start sends 10, 20 and 40 packets.
			if took := f.transfer(65); took.Round(oneWay) != 5*oneWay {
				t.Errorf("%s took %v, want %v", name, took, 5*oneWay)
			}
		})
	}
}

func TestAThinStreamIsRepairedWithinRoundTrips(t *testing.T) {
	for name, c := range map[string]struct {
		lost int
		want time.Duration
	}{
		"the second packet shows that the first is lost": {1, 2*oneWay + oneWay/2},
		"nothing shows that the last is lost":            {2, 2*oneWay + 220*time.Millisecond},
	} {
		eachDirection(t, transport.TCPOptions{}, func(t *testing.T, f flow) {
			for range 20 {
				f.transfer(1)
			}
			f.lose(func(number int) bool { return number == c.lost })
			if cost := f.transfer(2) - oneWay; (cost - c.want).Abs() > time.Millisecond {
				t.Errorf("%s: the loss cost %v, want %v", name, cost, c.want)
			}
		})
	}
}

func TestLossesAreRepairedWhileThePeerKeepsTalking(t *testing.T) {
	eachDirection(t, transport.TCPOptions{}, func(t *testing.T, f flow) {
		f.transfer(1)
		var done atomic.Bool
		defer done.Store(true)
		go func() {
			for ; !done.Load(); time.Sleep(3 * time.Millisecond) {
				_, _ = f.to.Write([]byte{1})
			}
		}()
		// A whole window, and the probe that follows it.
		healed := time.Now().Add(100 * time.Millisecond)
		f.lose(func(int) bool { return time.Now().Before(healed) })
		if took := f.transfer(30); took > 450*time.Millisecond {
			t.Errorf("the transfer took %v", took)
		}
	})
}

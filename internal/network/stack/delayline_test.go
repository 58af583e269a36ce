package stack

import (
	"io"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/transport"
)

const (
	oneWay       = 10 * time.Millisecond
	segmentBytes = 1448
)

// A delayLine carries one node's packets in virtual time. It delivers them one by one.
type delayLine struct {
	node     *VirtualStack
	inFlight chan timedPacket

	mu sync.Mutex
	// fate is asked about each packet. Its numbers start at 1 when it is set.
	fate func(number int) (late time.Duration, lost bool)
	sent int
	// Packets arrive at least spacing apart.
	spacing atomic.Int64
}

type timedPacket struct {
	due time.Time
	ip  []byte
}

func (l *delayLine) send(ip []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent++
	late, lost := l.fate(l.sent)
	packet := timedPacket{time.Now().Add(oneWay + late), slices.Clone(ip)}
	switch {
	case lost:
	case late > 0:
		time.AfterFunc(late, func() { l.inFlight <- packet })
	default:
		l.inFlight <- packet
	}
}

func (l *delayLine) impair(fate func(number int) (late time.Duration, lost bool)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fate, l.sent = fate, 0
}

func (l *delayLine) paceAt(spacing time.Duration) { l.spacing.Store(int64(spacing)) }

func (l *delayLine) lose(chosen func(number int) bool) {
	l.impair(func(number int) (time.Duration, bool) { return 0, chosen(number) })
}

func (l *delayLine) carry(peer *delayLine, stop <-chan struct{}) {
	for {
		select {
		case <-stop:
			return
		case p := <-l.inFlight:
			time.Sleep(time.Until(p.due))
			peer.node.Deliver(p.ip)
			time.Sleep(max(time.Duration(l.spacing.Load()), time.Microsecond))
		}
	}
}

func (l *delayLine) retransmissions() int64 {
	counters, _ := l.node.Counters()
	return counters.TCPRetransmits
}

func (l *delayLine) openFlows() int {
	l.node.link.mu.Lock()
	defer l.node.link.mu.Unlock()
	return len(l.node.link.flows)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A direction is one half of a connection.
type direction struct {
	*delayLine
	back     *delayLine
	t        *testing.T
	from, to net.Conn
}

func (f direction) transfer(segments int) time.Duration {
	start := time.Now()
	must(f.t, f.to.SetReadDeadline(start.Add(time.Hour)))
	go func() { _, _ = f.from.Write(make([]byte, segments*segmentBytes)) }()
	_, err := io.CopyN(io.Discard, f.to, int64(segments*segmentBytes))
	must(f.t, err)
	took := time.Since(start)
	time.Sleep(2 * oneWay)
	return took
}

// warmUp settles the estimate of the round trip, and lets the peer announce its whole window.
func (f direction) warmUp() {
	for range 20 {
		f.transfer(1)
	}
}

func eachDirection(t *testing.T, options transport.TCPOptions, test func(*testing.T, direction)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for sender, name := range []string{"dialled", "accepted"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lines, conns := connectInVirtualTime(t, options)
				test(t, direction{lines[sender], lines[1-sender], t, conns[sender], conns[1-sender]})
			})
		})
	}
}

func connectInVirtualTime(t *testing.T, options transport.TCPOptions) (lines [2]*delayLine, conns [2]net.Conn) {
	stop := make(chan struct{})
	for i := range lines {
		l := &delayLine{inFlight: make(chan timedPacket, 10_000)}
		l.lose(func(int) bool { return false })
		var err error
		l.node, err = NewVirtual(Config{Backend: backend.Virtual, Node: i + 1}, l.send)
		must(t, err)
		lines[i] = l
	}
	go lines[0].carry(lines[1], stop)
	go lines[1].carry(lines[0], stop)
	t.Cleanup(func() {
		close(stop)
		time.Sleep(time.Second)
		for _, l := range lines {
			l.node.Destroy()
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

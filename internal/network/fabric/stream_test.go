package fabric

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/transport"
)

// rawStream attaches a node that is only the far end of a stream.
func (r *testnet) rawStream(node int) *os.File {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	must(r.t, err)
	must(r.t, r.Attach(node, FileDevice(r.setup.backend, os.NewFile(uintptr(fds[0]), "near"))))
	far := os.NewFile(uintptr(fds[1]), "far")
	r.t.Cleanup(func() { far.Close() })
	return far
}

func onStream(t testing.TB, to int, payload []byte) []byte {
	ip := tcpFrame(t, to, payload, 0).ip()
	return append(binary.BigEndian.AppendUint16(nil, uint16(len(ip))), ip...)
}

func TestSlowReaderLosesNothing(t *testing.T) {
	eachSetup(t, []setup{userspace, setups[4]}, func(t *testing.T, s setup) {
		r := s.start(t, Config{Nodes: 2})
		sender, receiver := r.rawStream(1), r.rawStream(2)
		var sent []byte
		for i := range 3000 {
			sent = append(sent, onStream(t, 2, bytes.Repeat([]byte{byte(i)}, i%1400))...)
		}
		// Neither an empty packet nor one that is not IP may upset the framing.
		_, err := sender.Write(append([]byte{0, 0, 0, 3, 1, 2, 3}, sent...))
		must(t, err)
		r.awaitSent(3000)
		received := make([]byte, len(sent))
		_, err = io.ReadFull(receiver, received)
		must(t, err)
		if !bytes.Equal(received, sent) {
			t.Error("the stream arrived changed")
		}
	})
}

func TestNodeThatNeverReadsCostsBoundedMemoryAndCountedDrops(t *testing.T) {
	r := userspace.start(t, Config{Nodes: 2})
	sender, _ := r.rawStream(1), r.rawStream(2)
	packet := onStream(t, 2, make([]byte, 60_000))
	count := maxUnwritten/len(packet) + 100
	for range count {
		_, err := sender.Write(packet)
		must(t, err)
	}
	if drops := r.awaitSent(count).Packets.HostDrops; drops < 1 || drops > 100 {
		t.Errorf("%d host drops", drops)
	}
}

// A handDriven fabric has no loop, and its nodes' devices discard.
func handDriven(t testing.TB, nodes int, m link.Model) *Fabric {
	sink, err := unix.Open(os.DevNull, unix.O_WRONLY, 0)
	must(t, err)
	t.Cleanup(func() { unix.Close(sink) })
	f := newFabric(Config{Nodes: nodes, Network: link.Network{Model: m}})
	for node := 1; node <= nodes; node++ {
		f.ports[node] = &port{node: node, Device: &tunDevice{descriptor{fd: sink}}}
	}
	f.poller = newPortablePoller(f.now)
	f.Impair(1)
	return f
}

func TestCutTakesPacketsInFlight(t *testing.T) {
	f := handDriven(t, 2, link.Model{})
	f.admit(f.ports[1], tcpFrame(t, 2, make([]byte, 3000), 1000), f.now())
	f.Cut(1, 2, true)
	f.release()
	if got := f.Stats().Packets; got.Sent != 3 || got.FaultDrops != 3 {
		t.Errorf("counted %+v", got)
	}
}

func TestOnlyABatchThatIsHitIsSplit(t *testing.T) {
	for m, frames := range map[link.Model]int{{Delay: ms, Loss: 1e-9}: 1, {Rate: 1e9}: 10, {Duplicate: 1}: 20, {Loss: 1}: 0} {
		f := handDriven(t, 2, m)
		f.admit(f.ports[1], tcpFrame(t, 2, make([]byte, 10_000), 1000), f.now())
		f.advance(time.Hour)
		if got := f.schedule.Len(); got != frames {
			t.Errorf("%+v leaves %d frames in flight, want %d", m, got, frames)
		}
	}
}

var everything = link.Model{Jitter: 1, Loss: 0.01, Burst: 2, Duplicate: 0.01, Rate: 1e12}

func TestPacketsAllocateNothing(t *testing.T) {
	f := handDriven(t, 2, everything)
	f.capture = newCapture(io.Discard, time.Now())
	batch := tcpFrame(t, 2, make([]byte, 60_000), 1448)
	if allocations := testing.AllocsPerRun(200, func() {
		f.admit(f.ports[1], batch, f.now())
		f.release()
	}); allocations > 0 || f.delivered < 200*40 {
		t.Errorf("%g allocations a batch, with %d packets delivered", allocations, f.delivered)
	}
}

// BenchmarkPacket takes one packet through the model and the schedule, with one
// write, on a ring of nodes. The cost must not grow with their number.
func BenchmarkPacket(b *testing.B) {
	for _, nodes := range []int{2, 1000} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			f := handDriven(b, nodes, everything)
			frames := make([]frame, nodes)
			for i := range frames {
				frames[i] = tcpFrame(b, (i+1)%nodes+1, make([]byte, 100), 1448)
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i = (i + 1) % nodes {
				f.admit(f.ports[i+1], frames[i], f.now())
				f.release()
			}
		})
	}
}

// BenchmarkDatagram crosses real devices, and counts the sockets' allocations too.
func BenchmarkDatagram(b *testing.B) {
	r := kernel.pair(b, link.Model{})
	sender, receiver := r.sockets[1].(*net.UDPConn), r.sockets[2].(*net.UDPConn)
	datagram, to := make([]byte, 100), addressOf(2).AddrPort()
	b.ReportAllocs()
	for b.Loop() {
		_, err := sender.WriteToUDPAddrPort(datagram, to)
		must(b, err)
		_, err = receiver.Read(datagram)
		must(b, err)
	}
}

// userspaceTCP connects node 1 to node 2.
func (r *testnet) userspaceTCP() (client, server net.Conn, clientStack stack.Stack) {
	var stacks [2]stack.Stack
	for i := range stacks {
		stack, device, err := stack.Join(stack.Config{Backend: backend.Userspace, Node: i + 1})
		must(r.t, err)
		must(r.t, r.Attach(i+1, FileDevice(r.setup.backend, device)))
		stacks[i] = stack
	}
	address, options := netip.AddrPortFrom(stack.Address(2), 80), transport.TCPOptions{Congestion: "reno"}
	listener, err := stacks[1].ListenTCP(address, options)
	must(r.t, err)
	defer listener.Close()
	client, err = stacks[0].DialTCP(r.t.Context(), address, options)
	must(r.t, err)
	server, err = listener.Accept()
	must(r.t, err)
	return client, server, stacks[0]
}

// transfer sends a block several times and closes.
func transfer(client net.Conn, block []byte, times int) {
	defer client.Close()
	for range times {
		if _, err := client.Write(block); err != nil {
			return
		}
	}
}

func TestUserspaceTCPRecoversFromLoss(t *testing.T) {
	r := userspace.start(t, Config{Nodes: 2})
	client, server, stack := r.userspaceTCP()
	r.SetLink(1, 2, link.Model{Delay: ms / 4, Loss: 0.03, Reorder: 0.01, Duplicate: 0.01})
	block := bytes.Repeat([]byte("0123456789a"), 10_000)
	go transfer(client, block, 4)
	must(t, server.SetReadDeadline(time.Now().Add(patience)))
	received, err := io.ReadAll(server)
	must(t, err)
	counters, err := stack.Counters()
	must(t, err)
	if !bytes.Equal(received, bytes.Repeat(block, 4)) || counters.TCPRetransmits == 0 {
		t.Errorf("%d bytes arrived, with %+v", len(received), counters)
	}
}

// BenchmarkUserspaceTCP is one bulk flow between two stacks in this process.
func BenchmarkUserspaceTCP(b *testing.B) {
	for name, m := range map[string]link.Model{"unimpaired": {}, "mathis": {Delay: 10 * ms, Loss: 0.01}} {
		b.Run(name, func(b *testing.B) {
			r := userspace.start(b, Config{Nodes: 2, Network: link.Network{Model: m}})
			client, server, _ := r.userspaceTCP()
			r.Impair(1)
			const blockBytes = 128 << 10
			go transfer(client, make([]byte, blockBytes), 1<<30)
			block := make([]byte, blockBytes)
			for b.Loop() {
				_, err := io.ReadFull(server, block)
				must(b, err)
			}
			b.ReportMetric(8*blockBytes*float64(b.N)/1e6/b.Elapsed().Seconds(), "Mbit/s")
		})
	}
}

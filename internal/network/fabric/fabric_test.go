package fabric

import (
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/namespace"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
	"github.com/lossybench/lossybench/internal/network/stack"
)

// patience is how long a test waits for what must happen.
const patience = time.Minute

func TestMain(m *testing.M) {
	namespace.Init()
	goleak.VerifyTestMain(m)
}

// A setup is one way to run a fabric.
type setup struct {
	name                string
	backend             backend.Backend
	noOffload, portable bool
}

var (
	kernel    = setup{name: "kernel", backend: backend.Kernel}
	userspace = setup{name: "userspace", backend: backend.Userspace}
	setups    = []setup{
		kernel, userspace,
		{name: "kernel-no-offload", backend: backend.Kernel, noOffload: true},
		{name: "kernel-portable", backend: backend.Kernel, portable: true},
		{name: "userspace-portable", backend: backend.Userspace, portable: true},
	}
)

func eachSetup(t *testing.T, among []setup, test func(*testing.T, setup)) {
	for _, s := range among {
		t.Run(s.name, func(t *testing.T) { test(t, s) })
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A testnet is a fabric whose nodes are UDP sockets.
type testnet struct {
	*Fabric
	t       testing.TB
	setup   setup
	sockets map[int]net.PacketConn
}

func (s setup) start(t testing.TB, c Config) *testnet {
	if s.backend == backend.Kernel {
		namespacetest.NeedKernel(t)
	}
	c.Portable = s.portable
	f, err := New(c)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return &testnet{Fabric: f, t: t, setup: s, sockets: map[int]net.PacketConn{}}
}

// pair has nodes 1 and 2 on an impaired network.
func (s setup) pair(t testing.TB, m link.Model) *testnet {
	r := s.start(t, Config{Nodes: 2, Network: link.Network{Model: m}})
	r.join(1, 2)
	r.Impair(1)
	return r
}

func (r *testnet) join(nodes ...int) {
	for _, node := range nodes {
		socket, device, err := namespace.JoinUDP(stack.Config{Backend: r.setup.backend, Node: node, NoOffload: r.setup.noOffload})
		must(r.t, err)
		r.t.Cleanup(func() { socket.Close() })
		must(r.t, r.Attach(node, FileDevice(r.setup.backend, device)))
		r.sockets[node] = socket
	}
}

func addressOf(node int) *net.UDPAddr {
	return net.UDPAddrFromAddrPort(netip.AddrPortFrom(stack.Address(node), namespace.UDPPort))
}

func (r *testnet) send(from, to int, number uint32) {
	_, err := r.sockets[from].WriteTo(binary.BigEndian.AppendUint32(nil, number), addressOf(to))
	must(r.t, err)
}

func (r *testnet) receive(node int) uint32 {
	r.t.Helper()
	var datagram [4]byte
	must(r.t, r.sockets[node].SetReadDeadline(time.Now().Add(patience)))
	_, _, err := r.sockets[node].ReadFrom(datagram[:])
	must(r.t, err)
	return binary.BigEndian.Uint32(datagram[:])
}

func (r *testnet) expect(node int, number uint32) {
	r.t.Helper()
	if got := r.receive(node); got != number {
		r.t.Fatalf("node %d received %d, want %d", node, got, number)
	}
}

// await polls, since the fabric signals nothing.
func (r *testnet) await(reached func(Stats) bool) Stats {
	r.t.Helper()
	for start := time.Now(); ; time.Sleep(100 * time.Microsecond) {
		if stats := r.Stats(); reached(stats) {
			return stats
		} else if time.Since(start) > patience {
			r.t.Fatalf("stuck at %+v", stats)
		}
	}
}

func (r *testnet) awaitSent(count int) Stats {
	r.t.Helper()
	return r.await(func(s Stats) bool { return s.Packets.Sent >= int64(count) })
}

func TestNoPacketArrivesEarlyOrOutOfOrder(t *testing.T) {
	eachSetup(t, setups, func(t *testing.T, s setup) {
		const delay = 3 * time.Millisecond
		r := s.pair(t, link.Model{Delay: delay})
		for i := range uint32(10) {
			start := time.Now()
			r.send(1, 2, i)
			r.expect(2, i)
			if took := time.Since(start); took < delay {
				t.Errorf("packet %d took %v", i, took)
			}
		}
		r.SetLink(1, 2, link.Model{Delay: delay, Jitter: delay, JitterShape: link.Normal})
		for i := range uint32(100) {
			r.send(1, 2, i)
		}
		for i := range uint32(100) {
			r.expect(2, i)
		}
		if stats := r.Stats(); stats.Packets.Sent != 110 || stats.MeanLateness <= 0 || stats.MaxLateness < stats.MeanLateness {
			t.Errorf("stats are %+v", stats)
		}
	})
}

func TestOnlyDelayAppliesOutsideATrial(t *testing.T) {
	r := userspace.start(t, Config{Nodes: 2, Network: link.Network{Model: link.Model{Loss: 1}}})
	r.join(1, 2)
	r.send(1, 2, 1)
	r.expect(2, 1)
	r.Impair(7)
	r.send(1, 2, 2)
	if got := r.awaitSent(1).Packets; got.Sent != 1 || got.Lost != 1 {
		t.Errorf("the trial counted %+v", got)
	}
	r.Cut(1, 2, true)
	r.Relax()
	r.send(1, 2, 3)
	r.expect(2, 3)
}

func TestCutIsOneWayAndCanBeMended(t *testing.T) {
	eachSetup(t, setups[:2], func(t *testing.T, s setup) {
		r := s.pair(t, link.Model{})
		r.Cut(1, 2, true)
		r.send(1, 2, 1)
		r.send(2, 1, 2)
		r.expect(1, 2)
		if got := r.awaitSent(2).Packets.FaultDrops; got != 1 {
			t.Errorf("%d fault drops", got)
		}
		r.Cut(1, 2, false)
		r.send(1, 2, 3)
		r.expect(2, 3)
	})
}

func TestDetachedNodeCanBeReplaced(t *testing.T) {
	eachSetup(t, setups, func(t *testing.T, s setup) {
		r := s.pair(t, link.Model{})
		r.Detach(2)
		r.send(1, 2, 1)
		if got := r.awaitSent(1).Packets.FaultDrops; got != 1 {
			t.Errorf("%d fault drops", got)
		}
		r.join(2, 2)
		r.send(1, 2, 2)
		r.expect(2, 2)
		r.send(2, 1, 3)
		r.expect(1, 3)
	})
}

func TestFarNodesOfALargeNetworkMeet(t *testing.T) {
	eachSetup(t, setups[:2], func(t *testing.T, s setup) {
		r := s.start(t, Config{Nodes: 1000})
		// These addresses end in 255 and 0.
		r.join(255, 256, 1000)
		r.send(1000, 255, 1)
		r.expect(255, 1)
		r.send(255, 256, 2)
		r.expect(256, 2)
		r.send(256, 1001, 3)
		r.send(256, 1000, 4)
		r.expect(1000, 4)
	})
}

func TestAttachRefusesWhatItCannotServe(t *testing.T) {
	r := userspace.start(t, Config{Nodes: 2})
	refused := func(node int) bool {
		reader, writer, err := os.Pipe()
		must(t, err)
		defer writer.Close()
		return r.Attach(node, FileDevice(r.setup.backend, reader)) != nil && reader.Close() != nil
	}
	if !refused(3) {
		t.Error("node 3 of 2 was not refused and closed")
	}
	must(t, r.Close())
	if !refused(1) {
		t.Error("a closed fabric did not refuse and close a device")
	}
}

// Package conformance runs the transports' suite through a lossy fabric. All
// peers live in the test's process, each on a stack of its own.
package conformance

import (
	"flag"
	"net/netip"
	"os"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/fabric"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/namespace"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/internal/transport/transporttest"
)

func TestMain(m *testing.M) {
	namespace.Init()
	// These tests mostly wait for retransmission timers.
	if err := flag.Set("test.parallel", "32"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

// A network is a fabric with its peers attached.
type network struct {
	*fabric.Fabric
	stacks map[transport.Peer]stack.Stack
}

type joiner func(testing.TB, stack.Config) (stack.Stack, *os.File, error)

func joinUserspace(_ testing.TB, c stack.Config) (stack.Stack, *os.File, error) {
	return stack.Join(c)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newNetwork(t testing.TB, config fabric.Config, b backend.Backend, join joiner) *network {
	config.Nodes = transporttest.MaxPeers
	f, err := fabric.New(config)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	n := &network{Fabric: f, stacks: map[transport.Peer]stack.Stack{}}
	for node := 1; node <= config.Nodes; node++ {
		stack, device, err := join(t, stack.Config{Backend: b, Node: node})
		must(t, err)
		must(t, f.Attach(node, fabric.FileDevice(b, device)))
		n.stacks[transport.Peer(node)] = stack
	}
	return n
}

func (n *network) Stack(p transport.Peer) transport.Stack { return n.stacks[p] }
func (n *network) Leave(transport.Peer)                   {}

func (n *network) Address(p transport.Peer) netip.AddrPort {
	return netip.AddrPortFrom(stack.Address(int(p)), 7000)
}

// conform runs the suite, and checks that the network did its worst.
func conform(t *testing.T, config fabric.Config, b backend.Backend, join joiner) {
	config.Network.Model = link.Model{Delay: 500 * time.Microsecond, Loss: 0.01, Duplicate: 0.01, Reorder: 0.01}
	var (
		mu    sync.Mutex
		seed  uint64
		total reports.Packets
	)
	t.Cleanup(func() {
		if total.Sent > 5000 && (total.Lost == 0 || total.Duplicated == 0) {
			t.Errorf("the network was not lossy: %+v", total)
		}
	})
	transporttest.Run(t, func(t *testing.T) transporttest.Network {
		n := newNetwork(t, config, b, join)
		t.Cleanup(func() {
			packets := n.Stats().Packets
			mu.Lock()
			defer mu.Unlock()
			total.Sent += packets.Sent
			total.Lost += packets.Lost
			total.Duplicated += packets.Duplicated
		})
		mu.Lock()
		defer mu.Unlock()
		seed++
		n.Impair(seed)
		return n
	})
}

func TestUserspace(t *testing.T) {
	t.Parallel()
	conform(t, fabric.Config{}, backend.Userspace, joinUserspace)
}

// This is how macOS runs.
func TestUserspaceWithPortableTimers(t *testing.T) {
	if testing.Short() {
		t.Skip("it repeats the whole suite")
	}
	t.Parallel()
	conform(t, fabric.Config{Portable: true}, backend.Userspace, joinUserspace)
}

package stack

import (
	"cmp"
	"fmt"
	"os"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/transport"
)

// Socket buffers are limits, not allocations, so they can be generous.
const (
	minBufferBytes = 8 << 20
	maxBufferBytes = 256 << 20
	// assumedRate sizes the buffers of a link that has no rate limit.
	assumedRate = 1e9
)

// Config says how a node joins the network.
type Config struct {
	Backend backend.Backend
	Node    int
	// MTU is the largest IP packet; 0 is the default.
	MTU int
	// NoOffload makes the kernel hand over wire packets one by one, as the
	// userspace stack always does.
	NoOffload bool
	// BufferBytes bounds each socket's buffers; see [BufferBytes].
	BufferBytes int
	// DefaultTCP holds for all sockets in a kernel node's namespace, those of other
	// programs too. An initial window can be set in no other way there.
	DefaultTCP transport.TCPOptions
	// Multicast lets a kernel node's programs send to groups, and to 255.255.255.255.
	Multicast bool
	// Loopback gives one of gVisor's stacks the address 127.0.0.1, which the kernel's always has.
	Loopback bool
	// ECN has a kernel node's TCP ask for congestion marks.
	ECN bool
	// Programs gives a virtual stack all that a kernel needs; see [VirtualStack.GVisor].
	Programs bool
}

func (c Config) withDefaults() Config {
	c.MTU, c.BufferBytes = cmp.Or(c.MTU, link.DefaultMTU), cmp.Or(c.BufferBytes, minBufferBytes)
	return c
}

// Join gives this process a stack, and the device that the fabric must get.
// For the kernel backend, the process must have been started under [Isolate].
//
// A kernel device is a TUN descriptor, whose packets follow a virtio_net_hdr. A
// userspace device is a stream socket, whose packets follow their own length in
// two big-endian bytes; its stack stops when the fabric closes it.
func Join(c Config) (Stack, *os.File, error) {
	if c.Node < 1 || c.Node > MaxNodes {
		return nil, nil, fmt.Errorf("node %d is not in 1..%d", c.Node, MaxNodes)
	}
	c = c.withDefaults()
	switch c.Backend {
	case backend.Kernel:
		return joinKernel(c)
	case backend.Userspace:
		return joinUserspace(c)
	}
	return nil, nil, fmt.Errorf("unknown backend %q", c.Backend)
}

// BufferBytes is a socket buffer that leaves the link, not the window, to limit
// a flow: twice what the longest link holds in a round trip, with its queue.
func BufferBytes(n link.Network, nodes int) int {
	worst := n.Worst(nodes)
	rate := max(assumedRate, float64(n.Rate), float64(n.NodeRate), float64(n.NodeRateIn), float64(worst.Rate))
	inFlight := 2 * (worst.Delay + worst.Jitter).Seconds() * rate / 8
	return int(min(max(2*(inFlight+float64(worst.Queue)), minBufferBytes), maxBufferBytes))
}

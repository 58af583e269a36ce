// Package stack gives a node the TCP/IP stack that leads to the emulated network:
// the kernel's, in a namespace, or gVisor's.
package stack

import (
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/transport"
)

// Address is a node's address, which exists only inside the run.
func Address(node int) netip.Addr {
	return netip.AddrFrom4([4]byte{198, 18, byte(node >> 8), byte(node)})
}

const namePrefix = "node-"

// HostName is a node's name, which only the nodes can resolve.
func HostName(node int) string { return namePrefix + strconv.Itoa(node) }

// NodeNamed undoes [HostName]. It is 0 for any other name.
func NodeNamed(name string) int {
	node, err := strconv.Atoi(strings.TrimPrefix(name, namePrefix))
	if err != nil || node < 1 || node > MaxNodes || name != HostName(node) {
		return 0
	}
	return node
}

// MaxNodes is the number of addresses in the run's /16.
const MaxNodes = 1<<16 - 2

// NodeAt undoes [Address]. It is 0 for an address outside the run.
func NodeAt(address [4]byte) int {
	if address[0] != 198 || address[1] != 18 {
		return 0
	}
	return int(address[2])<<8 | int(address[3])
}

// A Stack is a node's TCP/IP stack.
type Stack interface {
	transport.Stack
	DialUDP(remote netip.AddrPort) (ConnectedUDP, error)
	// Counters reads the stack's own totals.
	Counters() (Counters, error)
}

// A ConnectedUDP is a socket that talks to one peer, and hears when that refuses a datagram.
type ConnectedUDP interface {
	net.Conn
	net.PacketConn
}

// Counters are a stack's totals since it was made.
type Counters struct {
	TCPRetransmits int64
	// HostDrops are packets lost to a full device queue or socket buffer.
	HostDrops int64
}

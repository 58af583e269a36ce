package node

import (
	"context"
	"net"
	"net/netip"
)

// A Host is the machine on which [Workload.Run] runs one node. Any goroutine may
// call its methods. Only lossybench implements it, so it can gain methods.
//
// A network is "tcp" or "udp". An address is a node's name or IPv4 address and a port,
// such as "node-2:7946" or "198.18.0.2:7946"; ":7946" means this node. Only the node itself
// reaches its "localhost", which is 127.0.0.1.
type Host interface {
	// Self is this node's id.
	Self() ID
	// Incarnation is 0 at first and greater after each restart.
	Incarnation() int
	// Setup holds the number of nodes, the seed and the parameters.
	Setup() Setup
	// Addr is the address of any node, which a restart does not change.
	Addr(ID) netip.Addr

	// Listen is like [net.Listen].
	Listen(network, address string) (net.Listener, error)
	// ListenPacket is like [net.ListenPacket].
	ListenPacket(network, address string) (net.PacketConn, error)
	// Dial is like [net.Dialer.DialContext].
	Dial(ctx context.Context, network, address string) (net.Conn, error)

	// Observe copies data and tells the trial's [Checker]. Once it has returned,
	// a kill cannot erase the observation.
	Observe(topic string, data []byte)
	// ReportLeader is [ReportLeader], for a [LeaderChecker].
	ReportLeader(leader ID)
	// Save replaces the bytes that survive a restart, as durably as Observe.
	// More than [MaxMessageSize] bytes end the trial with an error.
	Save(state []byte)
	// Saved returns what this or an earlier incarnation last saved.
	Saved() []byte
	// Append copies a record to the end of the node's log, as durably as Save. A record of
	// more than [MaxMessageSize] bytes, or a log of more than 256 MiB, ends the trial with an error.
	Append(record []byte)
	// Appended returns the records of this and all earlier incarnations, oldest first.
	Appended() [][]byte

	Sealed
}

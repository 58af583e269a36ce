// Package transport carries frames between nodes over TCP, TLS or QUIC, with the same
// framing, batching and link semantics on each. One goroutine drives an [Endpoint]:
// Send queues a frame, Flush writes what is queued, and Poll hands out what has arrived.
package transport

import "github.com/lossybench/lossybench/internal/transport"

type (
	// An Endpoint is one node's end of all its links. Its methods must be called
	// one at a time. None but Close blocks.
	Endpoint = transport.Endpoint
	// A Peer names an endpoint. It is positive.
	Peer = transport.Peer
	// Config describes an endpoint.
	Config = transport.Config
	// Settings choose a transport by its Name. A zero field leaves the stack's default.
	Settings = transport.Settings
	// A HostStack opens the operating system's sockets. Its zero value is ready to use.
	HostStack = transport.HostStack
	// TCPOptions are applied to every connection that a stack opens.
	TCPOptions = transport.TCPOptions
)

// Listen opens an endpoint at c.Address(c.Self).
func Listen(c Config) (*Endpoint, error) { return transport.Listen(c) }

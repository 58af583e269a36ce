package transport

import (
	"context"
	"errors"
	"io"
	"time"
)

// A carrier owns the sockets of one transport. It is a [dialler], or else a [udpCarrier].
type carrier interface {
	stats() Stats
	// close is called once every connection is closed.
	close() error
}

// A dialler makes connections.
type dialler interface {
	carrier
	// dial returns once the transport's own handshake is done.
	dial(ctx context.Context, p Peer) (connection, error)
	accept(ctx context.Context) (connection, error)
}

// errBusy says that the peer is there, and that the dial should be repeated.
var errBusy = errors.New("the peer cannot take the connection now")

// A route is what a link that is up holds of its carrier.
type route interface {
	// roundTrip is zero if the connection has closed, or if there is none.
	roundTrip() (smoothed, variation time.Duration)
	// close unblocks all reads and writes. It may be called more than once.
	close()
}

// A connection joins two endpoints.
type connection interface {
	route
	// open returns the pipe that carries the hellos and stream 0.
	open(ctx context.Context) (pipe, error)
	// mayBe says whether the other end's certificate, if any, is that of p.
	mayBe(p Peer) bool
}

// A branching says which frames wait for one another.
type branching uint8

const (
	onePipe branching = iota
	pipePerStream
	pipePerFrame
	datagramPerMessage
)

// A brancher is a connection that can carry frames beside its main pipe.
type brancher interface {
	openBranch(branching) (sink, error)
	acceptBranch() (io.Reader, error)
}

// A pipe is an ordered stream of bytes each way.
type pipe interface {
	io.Reader
	sink
}

// A sink has one writer at a time.
type sink interface {
	// offer takes what it can of p without blocking. Unless done, a write of
	// the rest must follow, even if that is empty. Errors are left to write.
	offer(p []byte) (taken int, done bool)
	write(p []byte) error
}

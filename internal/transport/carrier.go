package transport

import (
	"context"
	"errors"
	"io"
	"time"
)

// A carrier makes the connections of one transport.
type carrier interface {
	// dial returns once the transport's own handshake is done.
	dial(ctx context.Context, p Peer) (connection, error)
	accept(ctx context.Context) (connection, error)
	stats() Stats
	// close is called once every connection is closed.
	close() error
}

// errBusy says that the peer is there, and that the dial should be repeated.
var errBusy = errors.New("the peer cannot take the connection now")

// A connection joins two endpoints.
type connection interface {
	// open returns the pipe that carries the hellos and stream 0.
	open(ctx context.Context) (pipe, error)
	// mayBe says whether the other end's certificate, if any, is that of p.
	mayBe(p Peer) bool
	// roundTrip is zero if the connection has closed.
	roundTrip() (smoothed, variation time.Duration)
	// close unblocks all reads and writes. It may be called more than once.
	close()
}

// A brancher is a connection that can give each stream a pipe of its own.
type brancher interface {
	openBranch() (sink, error)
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

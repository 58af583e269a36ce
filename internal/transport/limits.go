package transport

import "time"

// MaxFrameSize is the most that a frame may hold: a node's largest message and
// 64 bytes of header. A larger frame ends its connection, at either end.
const MaxFrameSize = 2<<20 + 64

const (
	defaultMTU = 1500

	// A link is congested from congestedAt queued bytes, until writableAt.
	congestedAt = 512 << 10
	writableAt  = 256 << 10
	// maxQueued bytes that wait for one peer end its connection.
	maxQueued = 64 << 20

	// batchSize is what one read or write moves at most, but for larger frames.
	batchSize = 256 << 10
	// maxInbox bytes that wait for Poll stop all readers.
	maxInbox = 1 << 20
	// maxReading bounds the unfinished frames of all connections together.
	maxReading = 512 << 20

	// maxDials is how many first dials run at once. It is under the 32 that
	// quic-go's accept queue holds.
	maxDials = 16
	// A connection is refused beyond maxGreeting that have not said who they
	// are, or if it would add a link beyond maxLinks.
	maxGreeting = 1024
	maxLinks    = 4096

	// The pause before a redial doubles from the first to the longest.
	firstBackoff   = 10 * time.Millisecond
	longestBackoff = 400 * time.Millisecond
)

// timeouts are the same on every transport.
type timeouts struct {
	// handshake is long, since a large mesh on a small host is slow to connect.
	handshake time.Duration
	// reach is how long a redial waits for the transport's own handshake. It is
	// short, since the stacks' retries back off and would miss a returning peer.
	reach time.Duration
	// giveUp is the silence that ends a connection. An idle one sends a
	// keep-alive after half of it.
	giveUp time.Duration
}

func timeoutsFor(roundTrip time.Duration) timeouts {
	return timeouts{
		handshake: 60*time.Second + 20*roundTrip,
		reach:     2*time.Second + 8*roundTrip,
		giveUp:    120*time.Second + 40*roundTrip,
	}
}

// backstop is for a stack's own give-up timer, which must not come first.
func (t timeouts) backstop() time.Duration { return 2 * t.giveUp }

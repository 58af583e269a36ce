package stack

import (
	"time"

	"github.com/lossybench/lossybench/internal/network/stack/internal/tcpsender"
)

// longestCork is how long a short packet waits for the rest that its program has promised.
const longestCork = 200 * time.Millisecond

// A nagle holds back a short packet while an earlier short one is unacknowledged, which
// is Linux's form of Nagle's algorithm. Only programs turn it on.
type nagle struct {
	on bool
	// corked holds back any short packet, for TCP_CORK and MSG_MORE.
	corked bool
	// released is the position up to which the stream may be sent, and shortEnd is the end of the last short packet sent.
	released, shortEnd int64
}

// release returns how many more bytes of a stream may be sent. Those that wait for the window fill packets with later ones.
func (n *nagle) release(unacknowledged tcpsender.Range, end int64, segmentBytes int, finished bool) int {
	if !finished && (n.corked || n.on && n.shortEnd > unacknowledged.Start) {
		end -= (end - unacknowledged.End) % int64(segmentBytes)
	}
	ready := max(end-n.released, 0)
	n.released += ready
	return int(ready)
}

func (n *nagle) sent(packet tcpsender.Range, segmentBytes int) {
	if packet.End-packet.Start < int64(segmentBytes) {
		n.shortEnd = packet.End
	}
}

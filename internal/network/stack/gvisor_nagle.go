package stack

// A nagle holds back a short packet while an earlier short one is unacknowledged, which
// is Linux's form of Nagle's algorithm. Only programs turn it on.
type nagle struct {
	on bool
	// released is the position up to which the stream may be sent, and shortEnd is the end of the last short packet.
	released, shortEnd int64
}

// release returns how many more bytes of a stream may be sent.
func (n *nagle) release(acknowledged, end int64, segmentBytes int, finished bool) int {
	ready := end - n.released
	tail := ready % int64(segmentBytes)
	switch {
	case tail == 0:
	case n.on && !finished && n.shortEnd > acknowledged:
		ready -= tail
	default:
		n.shortEnd = end
	}
	n.released += ready
	return int(ready)
}

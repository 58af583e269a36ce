package tcpsender

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// A segment is the content of one packet that is not yet acknowledged in order.
type segment struct {
	Range
	// sentAt and serial are those of its latest transmission.
	sentAt time.Duration
	serial int64
	// arrivedTo is 0 until a selective acknowledgement covers the segment. All from
	// its start to that position has then arrived.
	arrivedTo int64
	// lost says that it waits to be sent again.
	lost, retransmitted bool
}

func (g *segment) arrived() bool { return g.arrivedTo > 0 }

// A transmission is outdated once its segment has another serial.
type transmission struct{ serial, end int64 }

// A scoreboard knows the fate of each segment, and finds losses as RACK does: a
// segment is lost if one that was sent later has arrived, and it has had its time.
type scoreboard struct {
	// segments are in the order of the stream, and transmissions in the order of time.
	segments      []segment
	transmissions []transmission
	serials       int64
	// arrived and lost count segments. None that ends before lostFrom is lost.
	arrived, lost int
	lostFrom      int64

	// Of the packets that arrived, the last to be sent had latestSerial and took latestRTT.
	latestSerial      int64
	latestRTT, minRTT time.Duration
	highestArrived    int64
	seenReordering    bool
}

// A delivery is the news in one acknowledgement.
type delivery struct {
	packets int
	// repaired says that a retransmitted segment was acknowledged in order.
	repaired bool
	// These are the round trips of the segments that were sent only once, or 0.
	oldestRTT, newestRTT time.Duration
}

func (b *scoreboard) inFlight() int { return len(b.segments) - b.arrived - b.lost }

func (b *scoreboard) hasRepairs() bool {
	return slices.ContainsFunc(b.segments, func(g segment) bool { return g.retransmitted })
}

// after is the index of the first segment that ends after a position.
func (b *scoreboard) after(position int64) int {
	return sort.Search(len(b.segments), func(i int) bool { return b.segments[i].End > position })
}

func (b *scoreboard) add(bytes Range, now time.Duration) {
	b.segments = append(b.segments, segment{Range: bytes})
	b.stamp(&b.segments[len(b.segments)-1], now)
}

func (b *scoreboard) stamp(g *segment, now time.Duration) {
	b.serials++
	g.sentAt, g.serial = now, b.serials
	b.transmissions = append(b.transmissions, transmission{g.serial, g.End})
}

func (b *scoreboard) setLost(g *segment, lost bool) {
	switch {
	case lost && !g.lost:
		b.lost++
		b.lostFrom = min(b.lostFrom, g.Start)
	case g.lost && !lost:
		b.lost--
	}
	g.lost = lost
}

func (b *scoreboard) firstLost() int {
	index := b.after(b.lostFrom)
	for !b.segments[index].lost {
		index++
	}
	b.lostFrom = b.segments[index].Start
	return index
}

// resend joins a segment with those after it that fit the same packet.
func (b *scoreboard) resend(index, segmentBytes int, now time.Duration) Range {
	g, end := &b.segments[index], index+1
	for end < len(b.segments) && !b.segments[end].arrived() && b.segments[end].End-g.Start <= int64(segmentBytes) {
		b.setLost(&b.segments[end], false)
		g.End = b.segments[end].End
		end++
	}
	b.segments = slices.Delete(b.segments, index+1, end)
	b.setLost(g, false)
	g.retransmitted = true
	b.stamp(g, now)
	return g.Range
}

func (b *scoreboard) acknowledge(now time.Duration, ack Ack) (news delivery) {
	highestBefore := b.highestArrived
	done := b.after(ack.Cumulative)
	for i := range done {
		g := &b.segments[i]
		news.repaired = news.repaired || g.retransmitted
		if g.arrived() {
			b.arrived--
		} else {
			b.deliver(g, now, highestBefore, &news)
		}
	}
	if news.repaired {
		// The others may have waited behind the gap, with their acknowledgements lost.
		news.oldestRTT, news.newestRTT = 0, 0
	}
	b.segments = b.segments[done:]
	if len(b.segments) > 0 {
		b.segments[0].Start = max(b.segments[0].Start, ack.Cumulative)
	}
	for _, block := range ack.Selective {
		b.acknowledgeBlock(block, now, highestBefore, &news)
	}
	return news
}

func (b *scoreboard) acknowledgeBlock(block Range, now time.Duration, highestBefore int64, news *delivery) {
	for i := b.after(block.Start); i < len(b.segments) && b.segments[i].End <= block.End; {
		g := &b.segments[i]
		known := g.arrivedTo
		if g.Start >= block.Start {
			g.arrivedTo = max(known, block.End)
		}
		if known == 0 && g.arrived() {
			b.arrived++
			b.deliver(g, now, highestBefore, news)
		}
		// Each acknowledgement repeats the earlier ones, and walking them all again is slow.
		i = b.after(max(known, g.End))
	}
}

func (b *scoreboard) deliver(g *segment, now time.Duration, highestBefore int64, news *delivery) {
	b.setLost(g, false)
	b.highestArrived = max(b.highestArrived, g.End)
	news.packets++
	rtt := now - g.sentAt
	if !g.retransmitted {
		news.oldestRTT, news.newestRTT = max(news.oldestRTT, rtt), rtt
		b.minRTT = min(cmp.Or(b.minRTT, rtt), rtt)
		b.seenReordering = b.seenReordering || g.End < highestBefore
	}
	// An answer that comes too soon is to an earlier copy.
	if rtt >= b.minRTT && g.serial > b.latestSerial {
		b.latestSerial, b.latestRTT = g.serial, rtt
	}
}

// markLosses allows each segment the latest round trip and a margin for reordering.
// If one is still in doubt, wait says for how long.
func (b *scoreboard) markLosses(now, margin time.Duration) (newlyLost int, wait time.Duration) {
	for i, sent := range b.transmissions {
		if sent.serial > b.latestSerial {
			break
		}
		g := b.awaited(sent)
		if g != nil {
			remaining := g.sentAt + b.latestRTT + margin - now
			if remaining > 0 {
				wait = max(wait, remaining)
				continue
			}
			b.setLost(g, true)
			newlyLost++
		}
		b.transmissions[i].serial = 0
	}
	for len(b.transmissions) > 0 && b.transmissions[0].serial == 0 {
		b.transmissions = b.transmissions[1:]
	}
	return newlyLost, wait
}

// awaited is the segment of a transmission whose fate is unknown, or nil.
func (b *scoreboard) awaited(sent transmission) *segment {
	index := b.after(sent.end - 1)
	if index == len(b.segments) {
		return nil
	}
	g := &b.segments[index]
	if g.serial != sent.serial || g.arrived() || g.lost {
		return nil
	}
	return g
}

// markOverdue gives up on the first segment, and on all that have had their time.
func (b *scoreboard) markOverdue(now, margin time.Duration) {
	for i := range b.segments {
		g := &b.segments[i]
		if !g.arrived() && (i == 0 || g.sentAt+b.latestRTT+margin <= now) {
			b.setLost(g, true)
		}
	}
}

// forgetLosses takes all missing segments to be on their way again.
func (b *scoreboard) forgetLosses() {
	b.transmissions = nil
	for i := range b.segments {
		g := &b.segments[i]
		b.setLost(g, false)
		b.transmissions = append(b.transmissions, transmission{g.serial, g.End})
	}
	slices.SortFunc(b.transmissions, func(x, y transmission) int { return cmp.Compare(x.serial, y.serial) })
}

// Package wirelog holds the evidence that ties a traced message to its packets: what
// the fabric did to each packet, what QUIC put into it, and where a message lay in its
// stream. It also moves packet captures and qlogs to a trial's time origin.
//
// All times are readings of the clock that a run's processes share, and so are positive.
package wirelog

import (
	"fmt"
	"time"
)

// A Flow is one direction of a TCP connection or of a QUIC stream.
type Flow struct {
	// Connection is [TCPConnection], or QUIC's original connection id.
	Connection string
	Stream     int64 `json:",omitempty"`
}

// TCPConnection names a connection by its ports, as the sender sees them.
func TCPConnection(from, to uint16) string { return fmt.Sprintf("port %d→%d", from, to) }

// UDPConnection stands for the connection of the transport udp, which has none. Its
// datagrams are recorded as if each were a QUIC packet.
const UDPConnection = "udp"

// A Position is the end of a message in its flow. The receiver needed every byte
// before End. Under TLS, End is that of the record.
type Position struct {
	Flow
	End int64
}

// A Packet is one IP packet's way through the fabric.
type Packet struct {
	From, To int
	// Bytes counts the headers too, and Payload what TCP or UDP carried.
	Bytes, Payload int
	// Launched is Entered plus its time at rate limits, and Due is when it should
	// arrive. Ended is its delivery or drop. Each is 0 if that did not happen.
	Entered, Launched, Due, Ended time.Duration
	// Dropped is one of the causes of package reports, or empty.
	Dropped string
	// DroppedAt names the hop that dropped it, unless that follows from the cause.
	// WaitedAt names the rate limit at which it spent the most time, LongestWait.
	DroppedAt, WaitedAt string
	LongestWait         time.Duration
	// Segment is zero for a packet that is not TCP.
	Segment Segment
}

// A Segment is what a TCP header says.
type Segment struct {
	FromPort, ToPort uint16
	Sequence         uint32
	// Opens says that the segment is a SYN.
	Opens bool
	// Opened is when the direction's SYN passed, or 0 if none did. Offset counts
	// the bytes from there to the segment's first.
	Opened time.Duration
	Offset int64
}

// Packets is the fabric's record of one trial.
type Packets struct {
	List []Packet
	// Began is when recording began. Full is when it ran out of room, or 0.
	Began, Full time.Duration
}

// Zero returns the moment at which a clock read zero. It keeps the quickest of
// several readings, since the process may lose its core during one.
func Zero(now func() time.Duration) (zero time.Time) {
	const readings = 5
	var quickest time.Duration
	for i := range readings {
		before, reading := time.Now(), now()
		if took := time.Since(before); i == 0 || took < quickest {
			quickest, zero = took, before.Add(took/2-reading)
		}
	}
	return zero
}

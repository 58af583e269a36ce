package route

import (
	"fmt"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/base/wirelog"
	"github.com/lossybench/lossybench/internal/reports"
)

const delay = 10

// wire is a packet from node 1 to node 2, which takes the delay unless it is dropped.
func wire(entered time.Duration, payload int, dropped string) wirelog.Packet {
	p := wirelog.Packet{From: 1, To: 2, Payload: payload, Entered: entered, Ended: entered, Dropped: dropped}
	if dropped == "" {
		p.Launched, p.Due, p.Ended = entered, entered+delay, entered+delay
	}
	return p
}

func segment(entered time.Duration, start, end int64, dropped string) wirelog.Packet {
	p := wire(entered, int(end-start), dropped)
	p.Segment = wirelog.Segment{FromPort: 1, ToPort: 2, Opened: 1, Offset: start}
	return p
}

func outline(r reports.Route) (text string) {
	for _, p := range r.Packets {
		text += fmt.Sprintf("%d%s ", p.Sent, p.Dropped)
	}
	for _, stall := range r.Stalls {
		text += fmt.Sprintf("stalled %d-%d ", stall.From, stall.To)
	}
	if r.Ahead {
		text += "ahead"
	}
	return text
}

func TestAMessageWaitsForTheLastBytesBeforeItsEnd(t *testing.T) {
	packets := []wirelog.Packet{
		segment(5, 100, 110, ""), segment(6, 110, 120, "loss"), segment(7, 120, 130, ""),
		segment(200, 110, 130, "fault"), segment(600, 110, 130, ""), segment(601, 110, 120, ""), segment(620, 130, 140, ""),
	}
	for _, c := range []struct {
		sent, received, full time.Duration
		end                  int64
		want                 string
	}{
		{sent: 5, received: 700, end: 110, want: "5 "},
		{sent: 6, received: 610, end: 120, want: "6loss 200fault 600 "},
		{sent: 7, received: 610, end: 130, want: "6loss 200fault 600 ahead"},
		{sent: 100, received: 630, end: 140, want: "620 stalled 100-200 stalled 200-600 "},
		// The records contradict these, or end too early.
		{sent: 7, received: 17, end: 130},
		{sent: 7, received: 900, end: 150},
		{sent: 6, received: 610, end: 120, full: 605},
	} {
		finder := NewFinder(wirelog.Packets{List: packets, Began: 1, Full: c.full}, wirelog.QUIC{}, 0, false)
		position := wirelog.Position{Flow: wirelog.Flow{Connection: wirelog.TCPConnection(1, 2)}, End: c.end}
		if got := outline(finder.Find(Message{From: 1, To: 2, Sent: c.sent, Received: c.received, Position: position})); got != c.want {
			t.Errorf("%+v got %q", c, got)
		}
	}
}

func TestQUICPacketsAreMatchedOnlyWhereTheEvidenceAgrees(t *testing.T) {
	var sent []wirelog.QUICPacket
	for number, at := range []time.Duration{5, 50, 90} {
		sent = append(sent, wirelog.QUICPacket{From: 1, To: 2, At: at, Number: int64(number), Bytes: 40, Extents: []wirelog.Extent{{Start: 33, End: 48}}})
	}
	for name, c := range map[string]struct {
		packets     []wirelog.Packet
		read        int64
		hostDropped bool
		want        string
	}{
		"lost twice":                 {[]wirelog.Packet{wire(5, 40, "loss"), wire(50, 40, "queue"), wire(90, 40, "")}, 2, false, "5loss 50queue 90 "},
		"delivered and never read":   {[]wirelog.Packet{wire(5, 40, "loss"), wire(50, 40, ""), wire(90, 40, "")}, 2, true, "5loss 50host 90 "},
		"one missed the fabric":      {[]wirelog.Packet{wire(50, 40, "loss"), wire(90, 40, "")}, 1, true, ""},
		"read although it was lost":  {[]wirelog.Packet{wire(5, 40, "loss"), wire(50, 40, "loss"), wire(90, 40, "")}, 1, false, ""},
		"another size came between":  {[]wirelog.Packet{wire(5, 40, "loss"), wire(20, 25, "loss"), wire(50, 40, "")}, 1, false, "5loss 50 "},
		"one came before any record": {[]wirelog.Packet{wire(2, 40, "queue"), wire(5, 40, "")}, 0, false, "5 "},
	} {
		quic := wirelog.QUIC{Sent: sent, Receipts: []wirelog.QUICReceipt{{By: 2, At: 100, Number: c.read}}}
		finder := NewFinder(wirelog.Packets{List: c.packets, Began: 1}, quic, 0, c.hostDropped)
		if got := outline(finder.Find(Message{From: 1, To: 2, Sent: 5, Received: 100, Position: wirelog.Position{End: 48}})); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

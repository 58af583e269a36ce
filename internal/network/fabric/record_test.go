package fabric

import (
	"math"
	"testing"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip/header"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
)

func TestEachPacketOfABatchIsRecordedWithItsOffsetAndFate(t *testing.T) {
	f := handDriven(t, 2, link.Model{Loss: 0.3})
	f.recorder = newRecorder(time.Second)
	send := func(sequence uint32, flags header.TCPFlags, size int) {
		fr := tcpFrame(t, 2, make([]byte, size), 1000)
		tcp := header.TCP(fr.ip().Payload())
		tcp.SetSourcePort(9)
		tcp.SetSequenceNumber(sequence)
		tcp.SetFlags(uint8(flags))
		f.admit(f.ports[1], fr, f.now())
		f.release()
	}
	// The connection opens before the trial, and its sequence numbers wrap within it.
	send(math.MaxUint32-500, header.TCPFlagSyn, 0)
	f.Impair(1)
	send(500, header.TCPFlagAck, 20_000)

	var lost int64
	recorded := f.Recorded().List
	for i, p := range recorded {
		if p.Segment.Offset != int64(1000+1000*i) || p.Payload != 1000 || p.Ended < p.Entered || (p.Due == 0) != (p.Dropped == reports.DropLoss) {
			t.Errorf("packet %d is %+v", i, p)
		}
		if p.Dropped != "" {
			lost++
		}
	}
	if counted := f.Stats().Packets.Lost; len(recorded) != 20 || lost != counted || lost == 0 {
		t.Errorf("%d of %d recorded packets were lost, and the fabric counted %d", lost, len(recorded), counted)
	}
}

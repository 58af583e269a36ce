package fabric

import (
	"encoding/binary"
	"net"
	"testing"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/namespace"
	"github.com/lossybench/lossybench/internal/reports"
)

func TestEachCopyOfABroadcastMeetsItsOwnLink(t *testing.T) {
	r := kernel.start(t, Config{Nodes: 5})
	r.join(1, 2, 3, 4, 5)
	r.Impair(1)
	r.SetLink(1, 3, link.Model{Loss: 1})
	r.Cut(1, 4, true)
	_, err := r.sockets[1].WriteTo(binary.BigEndian.AppendUint32(nil, 7), &net.UDPAddr{IP: net.IPv4(198, 18, 255, 255), Port: namespace.UDPPort})
	must(t, err)
	if got := r.awaitSent(4).Packets; got != (reports.Packets{Sent: 4, Lost: 1, FaultDrops: 1}) {
		t.Errorf("counted %+v", got)
	}
}

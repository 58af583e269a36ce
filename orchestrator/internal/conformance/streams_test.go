package conformance

import (
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/fabric"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/transport/transporttest"
)

func TestOnlyGroupedStreamsPassALostFrame(t *testing.T) {
	t.Parallel()
	for _, settings := range transporttest.Variants(t) {
		t.Run(transporttest.Label(settings), func(t *testing.T) {
			t.Parallel()
			config := fabric.Config{Network: link.Network{Model: link.Model{Delay: 10 * time.Millisecond}}}
			n := newNetwork(t, config, backend.Userspace, joinUserspace)
			w := transporttest.NewWorld(t, n, settings)
			a, b := w.Start(1), w.Start(2)
			w.Exchange(a, b)

			// On a busy machine the cut may hit another packet, or the repair win the race.
			grouped, passed, tries := settings.QUICStreams == "group", false, 0
			repaired := func() bool {
				counters, err := n.stacks[1].Counters()
				must(t, err)
				return counters.TCPRetransmits+a.Stats().QUICLost > 0
			}
			for ; tries < 50 && (tries < 3 || !repaired() || grouped && !passed); tries++ {
				passed = passesALostFrame(t, n, w, a, b) || passed
			}
			if passed != grouped || !repaired() {
				t.Errorf("in %d tries, a frame passed a lost one: %v; the stack counted a retransmission: %v", tries, passed, repaired())
			}
		})
	}
}

// passesALostFrame loses a frame, and says whether the next, on another stream, came before it.
func passesALostFrame(t *testing.T, n *network, w *transporttest.World, a, b *transporttest.Node) bool {
	drops := n.Stats().Packets.FaultDrops
	n.Cut(1, 2, true)
	lost := a.Post(2, 1, 100)
	a.Flush()
	for start := time.Now(); n.Stats().Packets.FaultDrops == drops; time.Sleep(100 * time.Microsecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("no packet reached the cut link")
		}
	}
	n.Cut(1, 2, false)
	next, record := a.Post(2, 2, 100), b.Of(1)
	w.Until("both frames", func() bool { return record.Has(lost) && record.Has(next) })
	return record.Frames[len(record.Frames)-1] == lost
}

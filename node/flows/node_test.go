package flows

import (
	"bytes"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/node"
)

// A witness passes a node's observations straight to a checker.
type witness struct {
	machine
	verdict error
}

func (w *witness) Observe(topic string, data []byte) {
	w.verdict = new(checker).Observe(node.Observation{Topic: topic, Data: data})
}

func TestAReceiverNoticesLostRepeatedAndChangedBytes(t *testing.T) {
	sound := slices.Concat(pattern()[:chunkBytes], pattern()[:chunkBytes])
	for name, stream := range map[string][]byte{
		"sound":    sound,
		"lost":     slices.Concat(sound[:1448], sound[2*1448:]),
		"repeated": slices.Concat(sound[:1448], sound),
		"changed":  append(slices.Clone(sound), 1),
	} {
		w, now := new(witness), clock.System{}
		m := &member{machine: w, journal: &journal{
			schedule: schedule{flows: make([]flow, 1), duration: time.Hour, steps: 1}, clock: now, origin: now.Now(), latest: make([]int, 1),
		}}
		m.receive(0, iotest.HalfReader(bytes.NewReader(stream)))
		if (w.verdict == nil) != (name == "sound") {
			t.Errorf("%s: the verdict is %v", name, w.verdict)
		}
	}
}

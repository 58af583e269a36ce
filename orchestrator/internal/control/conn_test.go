package control

import (
	"reflect"
	"testing"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
)

func TestAnObservationCrossesWhole(t *testing.T) {
	sent := eventloop.Observation{Observation: node.Observation{At: 1 << 50, Hops: 1999, Topic: "leader", Data: []byte{0, 7}}, Cause: 1 << 40}
	encoded := AppendObservation(nil, sent)
	if got, err := ParseObservation(encoded); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, %v; want %+v", got, err, sent)
	}
	for size := range len(encoded) - len(sent.Data) {
		if _, err := ParseObservation(encoded[:size]); err == nil {
			t.Errorf("the first %d bytes passed for an observation", size)
		}
	}
}

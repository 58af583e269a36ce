package main

import (
	"testing"
	"time"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/nodetest"
)

func Example() {
	main()
	// Output: the rally had 10 strokes
}

func TestEachStrokeTakesOneStep(t *testing.T) {
	var end node.Observation
	network := nodetest.Network{Step: 5 * time.Millisecond, Observed: func(o node.Observation) { end = o }}
	network.Start(1, player{})
	network.Start(2, player{})
	network.Run(time.Second)
	if end.Node != 1 || end.Hops != strokes || end.At != strokes*network.Step {
		t.Errorf("the rally ended with %+v", end)
	}
}

package sim_test

import (
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/network/link"
)

func TestLossOnADetourIsRefused(t *testing.T) {
	g := link.Dumbbell(2, link.Model{Delay: time.Millisecond})
	g.Join(1, 2, link.Model{Delay: time.Second, Loss: 0.1})
	spec := trialtest.Spec(t, trialtest.Relay(), 2)
	spec.Network = link.Network{Graph: g}
	if sim.Check(spec) == nil {
		t.Error("the simulator takes loss on an edge that a cut would bring into use")
	}
}

package nodetest_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/nodetest"
)

// A diarist observes each call that it gets. It sends its input to node 2, and saves it.
type diarist struct{}

func (diarist) Start(env node.Env)                  { env.Observe("start", env.Saved()) }
func (diarist) PeerUp(env node.Env, peer node.ID)   { env.Observe(fmt.Sprint("up ", peer), nil) }
func (diarist) PeerDown(env node.Env, peer node.ID) { env.Observe(fmt.Sprint("down ", peer), nil) }
func (diarist) Timer(env node.Env, _ node.TimerID)  { env.Observe("timer", nil) }

func (diarist) Receive(env node.Env, _ node.ID, m node.Message) {
	env.Observe("got", m.Data)
	env.SetTimer(1, 2*time.Millisecond)
}

func (diarist) Input(env node.Env, data []byte) {
	env.Save(data)
	env.Send(2, node.Message{Data: data})
}

// A scribe appends its inputs, and observes its log when it starts.
type scribe struct{ diarist }

func (scribe) Start(env node.Env)              { env.Observe("log", fmt.Appendf(nil, "%q", env.Appended())) }
func (scribe) Input(env node.Env, data []byte) { env.Append(data) }

func TestTheLogSurvivesARestart(t *testing.T) {
	var got string
	network := nodetest.Network{Observed: func(o node.Observation) { got = string(o.Data) }}
	for _, record := range []string{"one", "", "three"} {
		network.Start(1, scribe{})
		network.Input(1, []byte(record))
	}
	network.Start(1, scribe{})
	if want := `["one" "" "three"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestANetworkStagesOneInterleaving(t *testing.T) {
	var got []string
	network := nodetest.Network{Observed: func(o node.Observation) {
		got = append(got, fmt.Sprintf("%s %d.%d %s %q", o.At, o.Node, o.Incarnation, o.Topic, o.Data))
	}}
	network.Start(1, diarist{})
	network.Start(2, diarist{})
	network.Hold = func(p nodetest.Packet) bool { return string(p.Data) == "held" && network.Now() < 3*time.Millisecond }
	network.Input(1, []byte("held"))
	network.Input(1, []byte("behind"))
	network.Run(3 * time.Millisecond)
	network.Pause(2, true)
	network.Input(1, []byte("lost"))
	network.Run(5 * time.Millisecond)
	if waiting := slices.Collect(network.InFlight()); len(waiting) != 1 {
		t.Errorf("%v wait for the paused node, want one packet", waiting)
	}
	network.Start(1, diarist{})
	network.Pause(2, false)
	network.Run(time.Millisecond)
	want := []string{
		`0s 1.0 start ""`, `0s 2.0 start ""`, `3ms 2.0 up 1 ""`, `3ms 2.0 got "held"`, `3ms 2.0 got "behind"`,
		`8ms 1.1 start "lost"`, `9ms 2.0 down 1 ""`, `9ms 2.0 up 1 ""`, `9ms 1.1 down 2 ""`, `9ms 1.1 up 2 ""`, `9ms 2.0 timer ""`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

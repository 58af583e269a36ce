package bare

import (
	"encoding/binary"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// An asker sends the requests of echo. It has a timer for each stream, with its number.
type asker struct {
	payload payload
	rounds  int
	// period is 0 in a closed loop. window is the most unanswered requests of a stream.
	period    time.Duration
	window    int
	exchanges []exchange
}

// An exchange is the progress of one stream.
type exchange struct {
	sent, answered int
	// due is when the oldest unanswered request fell due. It is an offset until the start.
	due time.Duration
	// times holds each round trip's due time and length, as varints.
	times []byte
}

func newAsker(setup node.Setup, self node.ID) *asker {
	streams := setup.Params.Int("streams")
	a := &asker{
		payload: newPayload(setup), rounds: setup.Params.Int("rounds"),
		period: periodOf(setup.Params, setup.Nodes), window: 1, exchanges: make([]exchange, streams),
	}
	if a.period > 0 {
		a.window = maxUnanswered / (streams * (len(a.payload) + frameBytes))
		a.window = max(a.window, 1)
	}
	// All streams of all nodes take turns, so that the requests are evenly spaced.
	for stream := range a.exchanges {
		turn := stream*(setup.Nodes-1) + int(self-hub-1)
		a.exchanges[stream].due = a.period * time.Duration(turn) / time.Duration(streams*(setup.Nodes-1))
	}
	return a
}

func (a *asker) Start(env node.Env) {
	for stream := range a.exchanges {
		a.exchanges[stream].due += env.Now()
		a.ask(env, stream)
	}
}

// ask sends the requests that are due. One that the window holds back still counts from its due time.
func (a *asker) ask(env node.Env, stream int) {
	x := &a.exchanges[stream]
	for ; x.sent < min(a.rounds, x.answered+a.window); x.sent++ {
		wait := x.due + time.Duration(x.sent-x.answered)*a.period - env.Now()
		if wait > 0 {
			env.SetTimer(node.TimerID(stream), wait)
			return
		}
		env.Send(hub, node.Message{Kind: request, Stream: uint16(stream), Data: a.payload.numbered(x.sent)})
	}
	if a.period > 0 {
		env.StopTimer(node.TimerID(stream))
	}
}

func (a *asker) Timer(env node.Env, stream node.TimerID) { a.ask(env, int(stream)) }

func (a *asker) Receive(env node.Env, _ node.ID, m node.Message) {
	x := &a.exchanges[m.Stream]
	if !a.payload.expect(env, x.answered, m.Data) {
		return
	}
	x.times = binary.AppendUvarint(x.times, uint64(x.due))
	x.times = binary.AppendUvarint(x.times, uint64(env.Now()-x.due))
	x.answered++
	if a.period > 0 {
		x.due += a.period
	} else {
		x.due = env.Now()
	}
	a.ask(env, int(m.Stream))
	if x.answered == a.rounds {
		env.Observe(topicDone, x.times)
	}
}

func (a *asker) PeerUp(node.Env, node.ID) {}

// PeerDown asks again. A round trip still counts from its due time.
func (a *asker) PeerDown(env node.Env, _ node.ID) {
	for stream := range a.exchanges {
		a.exchanges[stream].sent = a.exchanges[stream].answered
		a.ask(env, stream)
	}
}

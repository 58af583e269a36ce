package bare

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// An asker sends the requests of echo. It has a timer for each stream, with its number.
type asker struct {
	node.Delivery
	payload payload
	rounds  int
	// period is 0 in a closed loop. window is the most unanswered requests of a stream.
	period    time.Duration
	window    int
	exchanges []exchange
}

// An exchange is the progress of one stream.
type exchange struct {
	// start is when the first request falls due. It is an offset until the node starts.
	start time.Duration
	// trips has an entry for each request that has been sent.
	trips    []trip
	answered int
	// active is when it last sent a request or got an answer.
	active   time.Duration
	reported bool
}

// A trip is a request and its answer.
type trip struct {
	due, took time.Duration
	answered  bool
}

func newAsker(setup node.Setup, self node.ID) *asker {
	streams := setup.Params.Int("streams")
	a := &asker{
		Delivery: setup.Delivery, payload: newPayload(setup), rounds: setup.Params.Int("rounds"),
		period: periodOf(setup.Params, setup.Nodes), exchanges: make([]exchange, streams),
	}
	a.window = max(maxUnanswered/(streams*(len(a.payload)+frameBytes)), 1)
	if a.Lossy {
		a.window = a.rounds // Lost requests would close any smaller one.
	}
	// All streams of all nodes take turns, so that the requests are evenly spaced.
	for stream := range a.exchanges {
		turn := stream*(setup.Nodes-1) + int(self-hub-1)
		a.exchanges[stream].start = a.period * time.Duration(turn) / time.Duration(streams*(setup.Nodes-1))
	}
	return a
}

func (a *asker) Start(env node.Env) {
	for stream := range a.exchanges {
		a.exchanges[stream].start += env.Now()
		a.proceed(env, stream)
	}
}

// proceed sends the requests that are due, and reports once no more answers can be expected.
func (a *asker) proceed(env node.Env, stream int) {
	x := &a.exchanges[stream]
	for {
		due, known := a.nextStep(x)
		switch {
		case !known:
			env.StopTimer(node.TimerID(stream))
			return
		case due > env.Now():
			env.SetTimer(node.TimerID(stream), due-env.Now())
			return
		case len(x.trips) == a.rounds:
			x.reported = true
			env.Observe(topicDone, encodeTrips(x.trips))
		default:
			// In an open loop, a request that was held back still counts from its due time.
			if a.period == 0 {
				due = env.Now()
			}
			x.trips, x.active = append(x.trips, trip{due: due}), env.Now()
			a.send(env, stream, len(x.trips)-1)
		}
	}
}

// nextStep is when to send the next request, or after the last to report. It is unknown while only an answer can bring it.
func (a *asker) nextStep(x *exchange) (due time.Duration, known bool) {
	sent := len(x.trips)
	switch {
	case x.reported:
		return 0, false
	case sent < a.rounds && a.period > 0:
		return x.start + time.Duration(sent)*a.period, sent < x.answered+a.window
	case sent == x.answered, sent < a.rounds && x.trips[sent-1].answered:
		return 0, true
	}
	return x.active + a.Patience, a.Lossy
}

// serialOf tells the rounds of this incarnation from those of the last, whose datagrams may still arrive.
func serialOf(env node.Env, round int) int { return env.Incarnation()*maxRounds + round }

func (a *asker) send(env node.Env, stream, round int) {
	env.Send(hub, node.Message{Kind: request, Stream: uint16(stream), Data: a.payload.numbered(serialOf(env, round))})
}

func (a *asker) Timer(env node.Env, stream node.TimerID) { a.proceed(env, int(stream)) }

// Receive times an answer that comes late like any other, as long as its stream has not reported.
func (a *asker) Receive(env node.Env, _ node.ID, m node.Message) {
	x := &a.exchanges[m.Stream]
	round := x.answered
	if a.Unordered && len(m.Data) >= serialSize {
		round = int(binary.BigEndian.Uint64(m.Data)) - serialOf(env, 0)
	}
	if !a.payload.expect(env, serialOf(env, round), m.Data) {
		return
	}
	switch {
	case a.Lossy && round < 0, a.Lossy && round < len(x.trips) && x.trips[round].answered:
		return
	case round < 0 || round >= len(x.trips) || x.trips[round].answered:
		env.Observe(topicWrong, fmt.Appendf(nil, "an answer to request %d, which was not waiting for one", round))
		return
	}
	x.trips[round].took, x.trips[round].answered = env.Now()-x.trips[round].due, true
	x.answered, x.active = x.answered+1, env.Now()
	a.proceed(env, int(m.Stream))
}

func (a *asker) PeerUp(node.Env, node.ID) {}

// PeerDown asks again, unless requests may be lost anyway. A round trip still counts from its due time.
func (a *asker) PeerDown(env node.Env, _ node.ID) {
	if a.Lossy {
		return
	}
	for stream, x := range a.exchanges {
		for round, t := range x.trips {
			if !t.answered {
				a.send(env, stream, round)
			}
		}
	}
}

// encodeTrips gives each trip two varints: its due time, and its length plus one, or 0 if it has no answer.
func encodeTrips(trips []trip) (data []byte) {
	for _, t := range trips {
		length := uint64(0)
		if t.answered {
			length = uint64(t.took) + 1
		}
		data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(t.due)), length)
	}
	return data
}

func decodeTrips(data []byte) (trips []trip) {
	times := node.Varints[time.Duration](data)
	for ; len(times) >= 2; times = times[2:] {
		trips = append(trips, trip{due: times[0], took: max(times[1]-1, 0), answered: times[1] > 0})
	}
	return trips
}

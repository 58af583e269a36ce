package trial

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/engine/trial/route"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

const (
	// slowestRouted is how many messages get a route in a trace without a path.
	slowestRouted = 3
	maxDrops      = 5000
	// maxMoments bounds the observations that may turn out to have ended the latency.
	maxMoments = 1 << 20
)

// A moment is what a trace needs of an observation.
type moment struct {
	at    time.Duration
	hops  int
	cause eventloop.MessageID
}

// remember keeps the latest observations of a traced trial.
func (b *Testbed) remember(o eventloop.Observation) {
	if !b.spec.Trace {
		return
	}
	if len(b.moments) == maxMoments {
		b.moments = slices.Delete(b.moments, 0, maxMoments/2)
	}
	b.moments = append(b.moments, moment{o.At, o.Hops, o.Cause})
}

// A tracer makes one trace. Its departures and arrivals are in the order of the trace's messages.
type tracer struct {
	*reports.Trace
	started    time.Duration
	departures []eventloop.Departure
	arrivals   []eventloop.Arrival
	index      map[eventloop.MessageID]int
}

// trace joins departures to arrivals, follows causes back from the observation
// that ended the trial, and finds the packets of the messages that matter.
func (c *loop) trace(final FinalStats, outcome reports.Outcome) *reports.Trace {
	log := final.Log
	t := tracer{
		Trace:   &reports.Trace{Processes: c.spec.Plan.Processes, Faults: c.faults, Marks: c.marks, Truncated: log.Truncated},
		started: c.started, departures: log.Departures,
		arrivals: make([]eventloop.Arrival, len(log.Departures)), index: make(map[eventloop.MessageID]int, len(log.Departures)),
	}
	for i := range t.Marks {
		t.Marks[i].At -= c.started
	}
	t.addMessages(log.Arrivals, c.spec.Workload.Messages)
	if end, found := c.endOfLatency(outcome); found {
		t.followPath(end, *outcome.Latency, log.Wakeups)
		t.Path.Inferred = outcome.Election == nil
	} else {
		for i, ok := t.index[c.ending]; ok; i, ok = t.index[t.departures[i].Cause] {
			t.Messages[i].Critical = true
		}
	}
	finder := route.NewFinder(final.Packets, log.QUIC, c.started, final.Traffic.Packets.HostDrops > 0)
	for _, i := range t.worthRouting() {
		d, a := t.departures[i], t.arrivals[i]
		found := finder.Find(route.Message{From: int(d.From), To: int(d.To), Sent: d.At, Received: a.At, Position: a.Position})
		if found.RoundTrip, found.Variation = d.RoundTrip, d.Variation; found.Packets == nil {
			found.LinkDelay = c.constantDelay(d.From, d.To)
		}
		t.Messages[i].Route = &found
	}
	drops, all := finder.Drops(maxDrops)
	t.Drops, t.DropsTruncated = drops, !all
	return t.Trace
}

func (t *tracer) addMessages(arrivals []eventloop.Arrival, types []node.MessageType) {
	slices.SortFunc(t.departures, func(a, b eventloop.Departure) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.ID, b.ID))
	})
	for i, d := range t.departures {
		t.index[d.ID] = i
		t.Messages = append(t.Messages, reports.Message{
			From: int(d.From), To: int(d.To), Type: cmp.Or(d.TypeName, types[d.Kind].Name), Background: types[d.Kind].Background,
			Bytes: d.Bytes, Sent: d.At - t.started,
		})
	}
	for _, arrival := range arrivals {
		// Of a datagram that was repeated, the first copy counts.
		i, known := t.index[arrival.ID]
		if known && t.Messages[i].Received == nil {
			t.Messages[i].Received, t.arrivals[i] = new(arrival.At-t.started), arrival
		}
	}
}

// endOfLatency finds the observation that came exactly one latency after the last fault, or
// after the start. A checker does not say which it measured to, and a load's median has none.
func (c *loop) endOfLatency(outcome reports.Outcome) (end moment, found bool) {
	if outcome.Latency == nil || outcome.Load != nil {
		return end, false
	}
	for _, origin := range []time.Duration{max(c.lastFault(), 0), 0} {
		for _, m := range c.moments {
			if m.at == c.started+origin+*outcome.Latency && (!found || m.hops >= end.hops) {
				end, found = m, true
			}
		}
		if found {
			break
		}
	}
	return end, found
}

// followPath walks back through messages and timers, as far as the latency reaches.
func (t *tracer) followPath(end moment, latency time.Duration, logged []eventloop.Wakeup) {
	wakeups := make(map[eventloop.MessageID]eventloop.Wakeup, len(logged))
	for _, w := range logged {
		wakeups[w.ID] = w
	}
	path := &reports.Path{From: end.at - t.started - latency, To: end.at - t.started}
	for cause, at := end.cause, path.To; at >= path.From; {
		if i, ok := t.index[cause]; ok && t.Messages[i].Received != nil {
			t.Messages[i].Critical = true
			cause, at = t.departures[i].Cause, t.Messages[i].Sent
			continue
		}
		w, ok := wakeups[cause]
		if !ok || w.Reason == eventloop.OtherReason {
			break
		}
		wait := reports.Wait{Node: int(w.Node), For: reports.WaitStart, From: path.From, To: w.At - t.started}
		switch w.Reason {
		case eventloop.TimerFired:
			wait.For, wait.From, wait.Late = reports.WaitTimer, w.Set-t.started, w.At-w.Due
		case eventloop.LinkBroke:
			wait.For = reports.WaitBreak
		}
		if wait.To > path.From {
			path.Waits = append(path.Waits, wait)
		}
		cause, at = w.Cause, wait.From
	}
	slices.Reverse(path.Waits)
	t.Path = path
}

// worthRouting picks the critical path's messages, or without a path the slowest.
func (t *tracer) worthRouting() (picked []int) {
	for i, m := range t.Messages {
		if m.Received != nil && (t.Path != nil && m.Critical || t.Path == nil && !m.Background) {
			picked = append(picked, i)
		}
	}
	if t.Path != nil {
		return picked
	}
	flight := func(i int) time.Duration { return *t.Messages[i].Received - t.Messages[i].Sent }
	slices.SortStableFunc(picked, func(a, b int) int { return cmp.Compare(flight(b), flight(a)) })
	return picked[:min(len(picked), slowestRouted)]
}

// constantDelay is 0 if jitter or a fault may have changed a link's delay.
func (c *loop) constantDelay(from, to node.ID) time.Duration {
	model := c.spec.Network.Between(int(from), int(to))
	changesDelay := func(f reports.Fault) bool {
		return f.Action == string(node.FaultLink) || f.Action == string(node.FaultCut) && c.spec.Network.Graph != nil
	}
	if model.Jitter > 0 || slices.ContainsFunc(c.faults, changesDelay) {
		return 0
	}
	return model.Delay
}

package flows

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

// unanswered stands for the time of return of a ping that has none.
const unanswered = -1

type checker struct {
	schedule
	trial node.Trial
	eras  era.Log[node.ID]
	// origin is 0 until all nodes listen.
	origin time.Duration
	// These are by node.
	listening, finished []bool
	// transport is that of the flows which name none.
	transport string

	each      []reports.Flow
	contested []int64
	// pings holds when each returned, by when it was sent.
	pings map[time.Duration]time.Duration
	// delayMayVary says that a fault may have changed the ping's delay or its route, which would pass for a wait.
	delayMayVary bool
}

func newChecker(trial node.Trial) node.Checker {
	s, _ := scheduleOf(trial.Setup()) // The trial would not run after an error.
	c := &checker{
		schedule: s, trial: trial, eras: era.NewLog[node.ID](trial.Setup().Nodes),
		listening: make([]bool, trial.Setup().Nodes+1), finished: make([]bool, trial.Setup().Nodes+1),
		contested: make([]int64, len(s.flows)), pings: map[time.Duration]time.Duration{},
	}
	for range s.flows {
		c.each = append(c.each, reports.Flow{Bytes: make([]int64, s.steps), Window: make([]int64, s.steps)})
	}
	return c
}

// liveWithout lists the live nodes that a set lacks.
func (c *checker) liveWithout(set []bool) (ids []node.ID) {
	for id := node.ID(1); int(id) < len(set); id++ {
		if !set[id] && c.trial.Alive(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (c *checker) Waiting() []node.ID { return c.liveWithout(c.finished) }

func (c *checker) Progress() node.Progress { return node.Progress{Began: c.origin != 0} }

func (c *checker) Fault(f node.Fault) {
	c.eras = c.eras.After(string(f.Action), f.Ends, f.At, c.trial)
	c.delayMayVary = c.delayMayVary || f.Action == node.FaultLink || f.Action == node.FaultCut
	c.beginIfAllListen()
}

func (c *checker) beginIfAllListen() {
	if c.origin != 0 || len(c.liveWithout(c.listening)) > 0 {
		return
	}
	c.origin = c.trial.Now()
	for id := node.ID(1); int(id) < len(c.listening); id++ {
		c.giveOrigin(id)
	}
}

func (c *checker) giveOrigin(to node.ID) {
	c.trial.Input(to, binary.BigEndian.AppendUint64(nil, uint64(c.origin)))
}

func (c *checker) Observe(o node.Observation) error {
	switch o.Topic {
	case topicDamaged:
		return errors.New(string(o.Data))
	case topicListening:
		if c.origin != 0 {
			c.giveOrigin(o.Node)
		}
		c.listening[o.Node], c.transport = true, string(o.Data)
		c.beginIfAllListen()
	case topicReport:
		var r report
		if err := json.Unmarshal(o.Data, &r); err != nil {
			return node.NoVerdict{Err: err}
		}
		c.add(r)
		c.finished[o.Node] = r.Last
	}
	return nil
}

func (c *checker) add(r report) {
	for _, read := range r.Reads {
		c.each[read.Flow].Bytes[read.Step] += read.Bytes
		c.contested[read.Flow] += read.Contested
	}
	for _, window := range r.Windows {
		c.each[window.Flow].Window[window.Step] = int64(window.Bytes)
	}
	for _, sent := range r.Asked {
		c.pings[sent] = unanswered
	}
	for _, answer := range r.Answered {
		// The network may deliver a ping twice.
		if c.pings[answer.Sent] == unanswered {
			c.pings[answer.Sent] = answer.Returned
		}
	}
}

func (c *checker) Outcome() (node.Outcome, error) {
	flows := &reports.Flows{Each: c.each, Start: c.origin - c.trial.Started(), Step: c.step(), Jain: jain(c.contested)}
	var total int64
	for i, f := range c.flows {
		var bytes int64
		for _, some := range c.each[i].Bytes {
			bytes += some
		}
		total += bytes
		f.transport = cmp.Or(f.transport, c.transport)
		c.each[i].Name, c.each[i].Goodput = f.String(), bitRate(bytes, c.duration-f.start)
	}
	flows.Goodput = bitRate(total, c.duration-slices.Min(c.starts))

	roundTrips := c.roundTrips()
	outcome := c.measurePings(roundTrips)
	if outcome.Latency != nil && len(roundTrips) > 0 && !c.delayMayVary {
		flows.PingWait = new(*outcome.Latency - roundTrips[0])
	}
	outcome.Flows, outcome.Hops, outcome.ByteThroughput = flows, 2, flows.Goodput/8
	return outcome, nil
}

func bitRate(bytes int64, length time.Duration) float64 { return 8 * float64(bytes) / length.Seconds() }

// jain is the index of Jain, Chiu and Hawe (1984). It is nil if nothing was shared.
func jain(shares []int64) *float64 {
	var sum, squares float64
	for _, share := range shares {
		sum += float64(share)
		squares += float64(share) * float64(share)
	}
	if sum == 0 {
		return nil
	}
	return new(sum * sum / (float64(len(shares)) * squares))
}

// roundTrips lists those of the answered pings, in rising order.
func (c *checker) roundTrips() (times []time.Duration) {
	for sent, returned := range c.pings {
		if returned != unanswered {
			times = append(times, returned-sent)
		}
	}
	slices.Sort(times)
	return times
}

// measurePings leaves out the last pings, which may have been on their way when the trial ended.
func (c *checker) measurePings(roundTrips []time.Duration) node.Outcome {
	lostBefore := c.duration
	if len(roundTrips) > 0 {
		lostBefore -= 2*roundTrips[len(roundTrips)-1] + c.pingInterval
	}
	var pings meter.Meter[node.ID]
	for _, sent := range slices.Sorted(maps.Keys(c.pings)) {
		returned := c.pings[sent]
		if returned != unanswered || sent < lostBefore {
			pings.Add(meter.Operation{Due: c.origin + sent, Returned: c.origin + max(returned, sent), Failed: returned == unanswered})
		}
	}
	outcome := pings.Outcome(meter.Load[node.ID]{
		Origin: c.trial.Started(), Start: c.origin, End: c.origin + c.duration, Eras: c.eras,
		Clients: []meter.Client[node.ID]{{Node: c.ping.from, Period: c.pingInterval}},
	})
	// A queue that fills is no backlog of pings, and their rate is no throughput.
	outcome.Saturated, outcome.Timeline, outcome.TotalThroughput = false, reports.Timeline{}, 0
	return outcome
}

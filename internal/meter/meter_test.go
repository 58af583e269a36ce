package meter

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
	"github.com/lossybench/lossybench/internal/reports"
)

const (
	ms = time.Millisecond
	// start keeps the load's clock apart from the trial's.
	start = time.Hour
)

// stopped is a cluster in which these nodes are paused.
type stopped []int

func (stopped) Alive(int) bool        { return true }
func (s stopped) Paused(id int) bool  { return slices.Contains(s, id) }
func (stopped) Incarnation(int) int   { return 0 }
func (stopped) Reaches(_, _ int) bool { return true }

// openLoad is one client's, on node 1.
func openLoad(rate float64, length time.Duration) Load[int] {
	client := Client[int]{Node: 1, Period: time.Duration(float64(time.Second) / rate)}
	return Load[int]{Origin: start, Start: start, End: start + length, Rate: rate, Clients: []Client[int]{client}, Eras: era.NewLog[int](2)}
}

// serve adds a load's operations. returns gives each its time of return, or 0 for a failure.
func serve(load Load[int], returns func(due time.Duration) time.Duration) *Meter[int] {
	m := new(Meter[int])
	for due := time.Duration(0); due < load.length(); due += load.Clients[0].Period {
		returned := returns(due)
		m.Add(Operation{Due: start + due, Returned: start + max(returned, due), Failed: returned == 0})
	}
	return m
}

// queue is a server that takes one operation at a time.
func queue(service func() time.Duration) func(time.Duration) time.Duration {
	var free time.Duration
	return func(due time.Duration) time.Duration {
		free = max(free, due) + service()
		return free
	}
}

func near(got, want, share float64) bool { return math.Abs(got-want) <= share*want }

// In an M/M/1 queue, the time in the system is exponential, with the rate μ − λ.
func TestPercentilesOfAnMM1Queue(t *testing.T) {
	const arrivals, services = 500, 1000
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(rate float64) time.Duration { return time.Duration(random.ExpFloat64() / rate * 1e9) }
	server, load := queue(func() time.Duration { return draw(services) }), openLoad(arrivals, 200*time.Second)
	var m Meter[int]
	for due := draw(arrivals); due < load.length(); due += draw(arrivals) {
		m.Add(Operation{Due: start + due, Returned: start + server(due)})
	}
	got := m.Outcome(load)
	if !near(got.Latency.Seconds(), math.Ln2/(services-arrivals), 0.03) || !near(got.P99.Seconds(), math.Log(100)/(services-arrivals), 0.06) {
		t.Errorf("the median is %v and the p99 %v; theory gives 1.39ms and 9.21ms", got.Latency, got.P99)
	}
	if !near(got.Throughput, arrivals, 0.01) || got.Saturated {
		t.Errorf("the throughput is %g, and saturated is %t", got.Throughput, got.Saturated)
	}
}

func TestThroughputIsTheLesserOfDemandAndCapacity(t *testing.T) {
	const capacity = 1000
	for _, rate := range []float64{500, 950, 1050, 4000} {
		for _, delay := range []time.Duration{0, 3 * time.Second} {
			load, server := openLoad(rate, 2*time.Second), queue(func() time.Duration { return time.Second / capacity })
			got := serve(load, func(due time.Duration) time.Duration { return server(due) + delay }).Outcome(load)
			if !near(got.Throughput, min(rate, capacity), 0.001) || got.Throughput > capacity+1e-9 {
				t.Errorf("%g a second with a delay of %s have the throughput %g", rate, delay, got.Throughput)
			}
			if delay == 0 && got.Saturated != (rate > capacity) {
				t.Errorf("at %g a second, saturated is %t", rate, got.Saturated)
			}
		}
	}
}

func TestAStragglerCostsTheThroughputOnlyItself(t *testing.T) {
	load := openLoad(100, 5*time.Second)
	got := serve(load, func(due time.Duration) time.Duration {
		if due == 4900*ms {
			return due + 2*time.Second
		}
		return due + 200*ms
	}).Outcome(load)
	if !near(got.Throughput, 100, 0.005) {
		t.Errorf("100 a second have the throughput %g", got.Throughput)
	}
}

func TestAClosedLoopObeysLittlesLawThoughItsLastRoundEndsLate(t *testing.T) {
	const clients, latency = 10, 800 * ms
	load := Load[int]{End: 2500 * ms, ClosedLoop: true, Clients: make([]Client[int], clients), Eras: era.NewLog[int](2)}
	var m Meter[int]
	for client := range clients {
		for due := time.Duration(0); due < load.End; due += latency {
			m.Add(Operation{Client: client, Due: due, Returned: due + latency})
		}
	}
	got := m.Outcome(load)
	if !near(got.Throughput, clients/latency.Seconds(), 1e-9) {
		t.Errorf("the throughput is %g, want 12.5", got.Throughput)
	}
}

func TestABacklogThatOutgrowsTheTimeoutIsSaturated(t *testing.T) {
	const capacity, timeout = 50, 5 * time.Second
	for _, rate := range []float64{100, 500, 5000} {
		load, server := openLoad(rate, 30*time.Second), queue(func() time.Duration { return time.Second / capacity })
		got := serve(load, func(due time.Duration) time.Duration {
			returned := server(due)
			if returned-due > timeout {
				return 0
			}
			return returned
		}).Outcome(load)
		if !got.Saturated {
			t.Errorf("%g a second do not saturate a server of %d", rate, capacity)
		}
	}
}

func TestReceiversThatTakeTurnsShareTheCapacity(t *testing.T) {
	load := Load[int]{End: 2 * time.Second, Broadcast: true, ClosedLoop: true, Clients: make([]Client[int], 2)}
	load.Eras = era.NewLog[int](2)
	var m Meter[int]
	for i := range 200 {
		m.Add(Operation{Client: i / 100, Returned: time.Duration(i+1) * 10 * ms})
	}
	got := m.Outcome(load)
	if got.TotalThroughput != 100 || got.Throughput != 50 || got.Saturated {
		t.Errorf("100 a second gave %g in total and %g each; saturated is %t", got.TotalThroughput, got.Throughput, got.Saturated)
	}
}

func TestFailuresRankSlowest(t *testing.T) {
	load := openLoad(1000, time.Second)
	got := serve(load, func(due time.Duration) time.Duration {
		if due%(200*ms) == 0 {
			return 0
		}
		return due + ms
	}).Outcome(load)
	if *got.P99 != ms || got.P999 != nil || got.MaxLatency != nil || Availability(got.Load) != 0.995 {
		t.Errorf("5 failures in 1000 gave %+v", got.Load)
	}
}

func TestBucketsAreWithinAThousandth(t *testing.T) {
	for took := time.Duration(1); took < time.Hour; took = took*3 + 1 {
		var l Latencies
		l.Add(took, 2)
		l.Add(2*time.Hour, 1)
		got := *l.Store(new(reports.Load))
		if got < took || got-took > took/1000 {
			t.Errorf("%v became %v", took, got)
		}
	}
}

// stalled answers in 5ms, but holds its answers from 1s until then, or fails if then is 0.
func stalled(until time.Duration) func(time.Duration) time.Duration {
	return func(due time.Duration) time.Duration {
		switch {
		case due < time.Second:
			return due + 5*ms
		case until == 0:
			return 0
		}
		return max(due+5*ms, until)
	}
}

func TestOutages(t *testing.T) {
	for name, c := range map[string]struct {
		until  time.Duration
		paused stopped
		want   reports.Outage
	}{
		"no interruption":         {until: 1},
		"a stall":                 {until: 1505 * ms, want: reports.Outage{Length: 500 * ms}},
		"no recovery":             {want: reports.Outage{Length: time.Second, Unrecovered: true}},
		"one client's own node":   {paused: stopped{1}},
		"every client's own node": {paused: stopped{1, 2}, want: reports.Outage{Length: time.Second, Unrecovered: true}},
	} {
		load := openLoad(100, 2*time.Second)
		load.Clients = append(load.Clients, Client[int]{Node: 2})
		load.Eras = load.Eras.After("pause", false, start+time.Second, c.paused)
		c.want.Action, c.want.At = "pause", time.Second
		got := serve(load, stalled(c.until)).Outcome(load)
		if !slices.Equal(got.Outages, []reports.Outage{c.want}) || got.Saturated {
			t.Errorf("%s: got %+v, want %+v; saturated is %t", name, got.Outages, c.want, got.Saturated)
		}
	}
}

func TestAnUnknownPeriodIsLearnt(t *testing.T) {
	load := openLoad(10, 2*time.Second)
	m := serve(load, stalled(1505*ms))
	load.Clients[0].Period = 0
	load.Eras = load.Eras.After("kill", false, start+550*ms, stopped{}).After("cut", false, start+time.Second, stopped{})
	got := m.Outcome(load)
	if got.Outages[0].Length != 0 || got.Outages[1].Length != 500*ms || *got.DeliveryGap != 600*ms {
		t.Errorf("got %+v and the longest gap %v", got.Outages, got.DeliveryGap)
	}
}

func TestBatchesGiveTheFiguresOfSingleOperations(t *testing.T) {
	load := openLoad(1000, 2*time.Second)
	load.BatchStep = 100 * ms
	load.Eras = load.Eras.After("cut", false, start+time.Second, stopped{})
	singly := serve(load, stalled(1065*ms))
	var batched Meter[int]
	batches := map[time.Duration]*Batch{}
	for _, r := range singly.clients[0].runs {
		step := r.to / load.BatchStep
		if batches[step] == nil {
			batches[step] = &Batch{First: r.to, Last: r.to}
		}
		b := batches[step]
		if r.to-b.Last > b.Gap {
			b.Gap, b.GapEnd = r.to-b.Last, r.to
		}
		b.Last, b.Latencies = r.to, append(b.Latencies, Sample{r.least, 1})
	}
	for _, b := range batches {
		batched.AddBatch(*b)
	}
	got, want := batched.Outcome(load), singly.Outcome(load)
	if got.Throughput != want.Throughput || *got.DeliveryGap != *want.DeliveryGap || !near(got.P99.Seconds(), want.P99.Seconds(), 0.001) ||
		got.Outages[0] != want.Outages[0] || got.Outages[0].Length != 60*ms || !slices.Equal(got.Timeline.Throughput, want.Timeline.Throughput) {
		t.Errorf("got %+v and %+v\nwant %+v and %+v", got.Outages, got.Load, want.Outages, want.Load)
	}
}

// Package meter gives every load its figures: latency, throughput, saturation,
// availability and outage. A checker adds the load's operations, singly or in
// batches, and asks for the outcome at the end. All times are on one clock.
package meter

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
	"github.com/lossybench/lossybench/internal/reports"
)

// An Operation is a request that has ended, or a message that has reached one receiver.
type Operation struct {
	// Client is an index into [Load.Clients]. Any other number counts only in the latencies.
	Client int
	// Due is when it should have started. Its latency counts from then.
	Due, Returned time.Duration
	Failed        bool
}

// A Batch is a client's successes in one step of time, when they are too many to tell singly.
type Batch struct {
	Client int
	// Latencies is not empty.
	Latencies []Sample
	// First and Last are times of return. Gap is the longest wait between two, and it ended at GapEnd.
	First, Last, Gap, GapEnd time.Duration
}

// A Load is what the operations were meant to be.
type Load[ID ~int] struct {
	// Origin is the trial's start, from which the outcome's times count.
	Origin time.Duration
	// Operations fall due from Start until End. A load that lasts as long as
	// its operations take ends when the last of them returns.
	Start, End time.Duration
	// Rate is the operations that fall due in a second, if a schedule sets that.
	Rate float64
	// ClosedLoop says that an operation starts only when the system is ready for it.
	ClosedLoop bool
	// Size is the mean bytes of an operation's payload.
	Size float64

	Clients []Client[ID]
	// Broadcast says that each client receives its own copy of the operations.
	// Otherwise they share the operations.
	Broadcast bool
	// Missing counts operations that never succeeded, and were not added.
	Missing int64
	// Abandoned says that a sender gave up on its backlog.
	Abandoned bool
	// BatchStep is the time that a batch covers. A client that is stopped loses its last batch.
	BatchStep time.Duration

	// Eras holds the faults. Upsets are other moments, such as suspicions, that delay operations.
	Eras   era.Log[ID]
	Upsets []time.Duration
}

// A Client is one who waits for operations to succeed.
type Client[ID ~int] struct {
	// Node is where it runs, or 0 if no fault can stop it.
	Node ID
	// Period is the time from one success to the next on a healthy system, and
	// Patience the longest such time. If Period is 0, it is taken from the successes
	// before the first fault. If Patience is 0, it is two periods.
	Period, Patience time.Duration
	// Until is how long it is known to have wanted successes. A failure shows that too.
	Until time.Duration
	// A Dead client is in no throughput, and a Restarted one in no longest gap.
	Dead, Restarted bool
}

// A Meter gathers the operations of one trial. Its zero value is empty.
type Meter[ID ~int] struct {
	// CountOnly keeps the meter from growing. It then has no [Meter.Outcome].
	CountOnly bool

	latencies Latencies
	clients   map[int]*record
	failures  []Operation
	failed    int64
	batched   bool
}

// A record is one client's successes.
type record struct {
	runs []run
	// gaps holds the longest wait inside each batch.
	gaps []span
	// firstDue and lastDue are those of the single operations that succeeded.
	firstDue, lastDue time.Duration
}

// A run is one success, or a batch of them.
type run struct {
	span
	// least and most are latencies.
	least, most time.Duration
	count       int64
}

type span struct{ from, to time.Duration }

func (s span) length() time.Duration { return s.to - s.from }

func (m *Meter[ID]) record(client int) *record {
	if m.clients == nil {
		m.clients = map[int]*record{}
	}
	if m.clients[client] == nil {
		m.clients[client] = &record{firstDue: era.Forever}
	}
	return m.clients[client]
}

// Add takes operations in any order.
func (m *Meter[ID]) Add(o Operation) {
	took := o.Returned - o.Due
	if o.Failed {
		m.failed++
	} else {
		m.latencies.Add(took, 1)
	}
	switch {
	case m.CountOnly:
	case o.Failed:
		m.failures = append(m.failures, o)
	default:
		r := m.record(o.Client)
		r.runs = append(r.runs, run{span{o.Returned, o.Returned}, took, took, 1})
		r.firstDue, r.lastDue = min(r.firstDue, o.Due), max(r.lastDue, o.Due)
	}
}

// AddBatch keeps a few numbers, however large the batch is.
func (m *Meter[ID]) AddBatch(b Batch) {
	next := run{span: span{b.First, b.Last}, least: era.Forever}
	for _, s := range b.Latencies {
		m.latencies.Add(s.Took, s.Count)
		next.least, next.most, next.count = min(next.least, s.Took), max(next.most, s.Took), next.count+s.Count
	}
	if m.CountOnly {
		return
	}
	r := m.record(b.Client)
	r.runs, m.batched = append(r.runs, next), true
	if b.Gap > 0 {
		r.gaps = append(r.gaps, span{b.GapEnd - b.Gap, b.GapEnd})
	}
}

// Succeeded counts the successes so far.
func (m *Meter[ID]) Succeeded() int64 { return m.latencies.Total() }

// Ended counts the operations so far.
func (m *Meter[ID]) Ended() int64 { return m.Succeeded() + m.failed }

// Availability is the share of a load's operations that succeeded.
func Availability(load *reports.Load) float64 {
	return float64(load.Delivered) / float64(load.Delivered+load.Undelivered)
}

// Outcome measures the load. Operations that did not succeed rank slower than all others.
func (m *Meter[ID]) Outcome(load Load[ID]) reports.Outcome {
	for _, r := range m.clients {
		sortRuns(r.runs)
	}
	receivers := m.receivers(load)
	result := &reports.Load{
		Published: m.Ended(), Delivered: m.Succeeded(), Undelivered: m.failed + load.Missing,
		OfferedRate: load.Rate, AchievedRate: perSecond(m.Ended(), load.length()), ClosedLoop: load.ClosedLoop,
		Saturated: load.saturated(receivers),
	}
	gap := load.longestGap(receivers)
	living := slices.DeleteFunc(receivers, func(r receiver) bool { return r.dead })
	result.TotalThroughput = load.throughput(living)
	result.Throughput = result.TotalThroughput / float64(max(len(living), 1))
	result.ByteThroughput = result.Throughput * load.Size
	result.Timeline = load.timeline(living)

	median := m.latencies.Store(result)
	if !m.batched {
		median = m.exactPercentiles(result)
		result.LatencyTimeline = m.latencyTimeline(load, result.Timeline)
	}
	return reports.Outcome{Latency: median, DeliveryGap: &gap, Load: result, Outages: m.outages(load)}
}

func (l Load[ID]) length() time.Duration { return l.End - l.Start }

// A receiver has one copy of the load: it is a client of a broadcast, or else all clients together.
type receiver struct {
	record
	dead, restarted bool
}

func (m *Meter[ID]) receivers(load Load[ID]) (each []receiver) {
	var together receiver
	for i, client := range load.Clients {
		r := m.record(i)
		if load.Broadcast {
			each = append(each, receiver{*r, client.Dead, client.Restarted})
		} else {
			together.runs, together.gaps = append(together.runs, r.runs...), append(together.gaps, r.gaps...)
		}
	}
	if load.Broadcast {
		return each
	}
	sortRuns(together.runs)
	return []receiver{together}
}

func sortRuns(runs []run) {
	slices.SortFunc(runs, func(a, b run) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to), cmp.Compare(a.least, b.least))
	})
}

func (m *Meter[ID]) exactPercentiles(load *reports.Load) (median *time.Duration) {
	times := make([]time.Duration, 0, m.Succeeded())
	for _, r := range m.clients {
		for _, success := range r.runs {
			times = append(times, success.least)
		}
	}
	slices.Sort(times)
	return setPercentiles(load, m.Succeeded(), func(rank int64) time.Duration { return times[rank] })
}

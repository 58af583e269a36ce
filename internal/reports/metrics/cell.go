package metrics

import (
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

// A cell is the metrics of one cell of one run.
type cell struct {
	reports.Cell
	label   string
	planned int
	trials  []reports.Trial
	// own describes the workloads' own figures.
	own []reports.Metric

	recorded counts
	// reached is the highest that recorded and a running trial came to
	// together. A scrape shows the larger of the two, so a counter does not
	// fall when a snapshot comes late or its trial is interrupted.
	reached            counts
	retransmits        int64
	election, delivery histogram

	// estimates is worked out by the first scrape after each trial.
	estimates func() map[series]float64
	running   *snapshot
}

type snapshot struct {
	reports.Live
	at time.Time
	// rates are since the snapshot before, and nil until a load has begun.
	rates *rates
}

// rates are in messages a second, all nodes together.
type rates struct{ published, delivered float64 }

func newCell(of reports.Cell, declared reports.Traffic, own []reports.Metric) *cell {
	c := &cell{Cell: of, own: own, recorded: counts{}, reached: counts{}}
	c.recorded.addResult(reports.Result{Traffic: declared})
	c.setTrials(nil)
	return c
}

func (c *cell) setTrials(trials []reports.Trial) {
	c.trials = trials
	c.estimates = sync.OnceValue(func() map[series]float64 { return estimates(c.Cell, trials, c.own) })
}

func (c *cell) record(t reports.Trial) {
	c.setTrials(append(c.trials, t))
	c.recorded.addResult(t.Result)
	for _, condition := range t.Unmet {
		c.recorded[series{&unmetTotal, condition}]++
	}
	c.retransmits += t.Retransmits
	c.running = nil
	if t.Election != nil && t.Load == nil && t.Latency != nil {
		c.election.add(*t.Latency, 1)
	}
	if load := t.Load; load != nil {
		for i := range min(len(load.Histogram.Values), len(load.Histogram.Counts)) {
			c.delivery.add(load.Histogram.Values[i], load.Histogram.Counts[i])
		}
	}
}

func (c *cell) observe(live reports.Live, now time.Time) {
	sofar := counts{}
	sofar.addTraffic(live.Traffic)
	for s, n := range sofar {
		c.reached[s] = max(c.reached[s], c.recorded[s]+n)
	}
	next := &snapshot{Live: live, at: now}
	if last := c.running; last != nil && live.Published > 0 && now.After(last.at) {
		seconds := now.Sub(last.at).Seconds()
		next.rates = &rates{
			published: float64(max(live.Published-last.Published, 0)) / seconds,
			delivered: float64(max(live.Delivered-last.Delivered, 0)) / seconds,
		}
	}
	c.running = next
}

// rates are those of the running trial, or else of the last one.
func (c *cell) rates() *rates {
	if c.running != nil {
		return c.running.rates
	}
	if len(c.trials) == 0 {
		return nil
	}
	load := orZero(c.trials[len(c.trials)-1].Load)
	if load.Published == 0 {
		return nil
	}
	return &rates{load.AchievedRate, load.AchievedRate * float64(load.Delivered) / float64(load.Published)}
}

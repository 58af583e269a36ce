package summary

import (
	"iter"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/reports"
)

// outages yields each outage of a trial with the text of its fault.
func outages(t *reports.Trial) iter.Seq2[string, *reports.Outage] {
	return func(yield func(string, *reports.Outage) bool) {
		faults := t.Faults
		for i := range t.Outages {
			outage := &t.Outages[i]
			text := outage.Action
			// Both lists are in order of time, and two faults may begin at once.
			if at := slices.IndexFunc(faults, func(f reports.Fault) bool { return f.At == outage.At && f.Action == outage.Action }); at >= 0 {
				text, faults = faults[at].Text, faults[at+1:]
			}
			if slices.Contains(t.Drawn, text) {
				text = reports.ChaosWord // No other trial has the same line.
			}
			if !yield(text, outage) {
				return
			}
		}
	}
}

// sumOutages is +Inf if it includes an outage that lasted until the trial ended.
func sumOutages(t *reports.Trial, include func(fault string) bool) (sum float64, ok bool) {
	// Chaos may draw only faults that find nothing to act on.
	ok = t.Drawn != nil && include(reports.ChaosWord)
	for fault, outage := range outages(t) {
		if !include(fault) {
			continue
		}
		if outage.Unrecovered && outage == &t.Outages[len(t.Outages)-1] {
			return never(), true
		}
		sum, ok = sum+outage.Length.Seconds(), true
	}
	return sum, ok
}

func totalOutage(t *reports.Trial) (float64, bool) {
	return sumOutages(t, func(string) bool { return true })
}

func describeOutage(m Metric) *description {
	d := *Outage.describe()
	d.metric = m
	d.read = func(t *reports.Trial) (float64, bool) {
		return sumOutages(t, func(text string) bool { return text == m.name })
	}
	return &d
}

// A FaultOutage is one fault's part of a cell's [Outage].
type FaultOutage struct {
	// Metric is named after the fault.
	Metric Metric
	// Unrecovered counts the trials in which service had not returned when the
	// next fault began or the trial ended.
	Unrecovered int
}

// Outages lists the faults that began in the trials that ended well.
func (c *Cell) Outages() []FaultOutage {
	var all []FaultOutage
	for _, t := range c.Trials {
		if t.Status != reports.StatusOK {
			continue
		}
		// A line may stand for several faults, of which only the last need be followed by a recovery.
		unrecovered := map[int]bool{}
		for fault, outage := range outages(t) {
			metric := Metric{kind: faultOutage, name: fault}
			i := slices.IndexFunc(all, func(f FaultOutage) bool { return f.Metric == metric })
			if i < 0 {
				i, all = len(all), append(all, FaultOutage{Metric: metric})
			}
			unrecovered[i] = outage.Unrecovered
		}
		for i, is := range unrecovered {
			if is {
				all[i].Unrecovered++
			}
		}
	}
	return all
}

// CountsFromRepair says that the metric starts at the last entry of a trial's
// faults, and that the schedule has entries which end a fault. The metric then
// leaves out the time that the fault lasted.
func (c *Cell) CountsFromRepair(m Metric) bool {
	if c.RunsPrograms {
		return false // Their failover counts from the start of its fault.
	}
	fromLastFault := m == Failover || c.Loads == 0 && (m == Latency || m == Mean || m.IsPercentile())
	return fromLastFault && c.Has(Failover) && c.OK > 0 && c.HasFault("for", "heal", "resume", "restart", reports.ChaosWord)
}

// HasFault says that some fault of the cell's schedule has one of the words.
func (c *Cell) HasFault(words ...string) bool {
	return slices.ContainsFunc(strings.Fields(strings.ToLower(strings.Join(c.Schedule, " "))),
		func(word string) bool { return slices.Contains(words, word) })
}

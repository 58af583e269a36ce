package summary

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

// foldedCopies is how many lines must differ only in their time to count as one repeated fault.
const foldedCopies = 4

// withoutTime drops the words before a fault's action.
func withoutTime(line string) string {
	words := strings.Fields(strings.ToLower(line))
	for len(words) > 1 && isTime(words[0]) {
		words = words[1:]
	}
	return strings.Join(words, " ")
}

func isTime(word string) bool {
	_, notUnit := time.ParseDuration("1" + word)
	return notUnit == nil || strings.ContainsAny(word, "+0123456789") || word == "elected" || word == "ready"
}

// outages yields each outage of a trial with the text of its fault.
func outages(t *reports.Trial) iter.Seq2[string, *reports.Outage] {
	return func(yield func(string, *reports.Outage) bool) {
		faults, copies := t.Faults, map[string]int{}
		for _, line := range t.Schedule {
			copies[withoutTime(line)]++
		}
		for i := range t.Outages {
			outage := &t.Outages[i]
			text := outage.Action
			// Both lists are in order of time, and two faults may begin at once.
			if at := slices.IndexFunc(faults, func(f reports.Fault) bool { return f.At == outage.At && f.Action == outage.Action }); at >= 0 {
				text, faults = faults[at].Text, faults[at+1:]
			}
			if slices.Contains(t.Drawn, text) {
				text = reports.ChaosWord // No other trial has the same line.
			} else if copies[withoutTime(text)] >= foldedCopies {
				text = withoutTime(text)
			}
			if !yield(text, outage) {
				return
			}
		}
	}
}

// lengthOf is +Inf for an outage that lasted until the trial ended.
func lengthOf(t *reports.Trial, outage *reports.Outage) float64 {
	if outage.Unrecovered && outage == &t.Outages[len(t.Outages)-1] {
		return never()
	}
	return outage.Length.Seconds()
}

func sumOutages(t *reports.Trial, include func(fault string) bool) (sum float64, ok bool) {
	// Chaos may draw only faults that find nothing to act on.
	ok = t.Drawn != nil && include(reports.ChaosWord)
	for fault, outage := range outages(t) {
		if !include(fault) {
			continue
		}
		sum, ok = sum+lengthOf(t, outage), true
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
	// Lengths holds each single outage in seconds, and Trials counts the trials that had any.
	// A fault that repeats has several in a trial, which Metric adds up.
	Lengths Sample
	Trials  int
}

// Outages lists the faults that began in the trials that ended well.
func (c *Cell) Outages() []FaultOutage {
	var all []FaultOutage
	for _, t := range c.Trials {
		if t.Status != reports.StatusOK {
			continue
		}
		unrecovered := map[int]bool{}
		for fault, outage := range outages(t) {
			metric := Metric{kind: faultOutage, name: fault}
			i := slices.IndexFunc(all, func(f FaultOutage) bool { return f.Metric == metric })
			if i < 0 {
				i, all = len(all), append(all, FaultOutage{Metric: metric})
			}
			// Chaos leaves no time to recover, except after its last fault.
			unrecovered[i] = outage.Unrecovered || unrecovered[i] && fault != reports.ChaosWord
			all[i].Lengths = append(all[i].Lengths, lengthOf(t, outage))
		}
		for i, is := range unrecovered {
			all[i].Trials++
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

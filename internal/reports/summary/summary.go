// Package summary groups trials into cells and estimates their metrics. Every
// table, plot, gauge and comparison takes its figures from here.
//
// Times are in seconds. What never finished, be it a trial or a message, is
// +Inf, and so ranks slower than any measurement.
package summary

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/reports"
)

// A Summary is a run, cell by cell.
type Summary struct {
	Layout
	// Cells is in order of the axes, and includes planned cells with no trial yet.
	Cells []*Cell
	// Manifest is the run's first, or empty.
	Manifest reports.Manifest
}

// Of summarises a run, whose trials it goes on pointing to.
func Of(run *reports.Run) *Summary {
	var s Summary
	if len(run.Manifests) > 0 {
		s.Manifest = run.Manifests[0]
	}
	var plain []reports.Cell
	byKey := map[string]*Cell{}
	declared := Declared(run)
	find := func(c reports.Cell) *Cell {
		key := c.Key()
		if byKey[key] == nil {
			byKey[key] = &Cell{Cell: c, Settings: Settings(c), declared: declared}
			s.Cells, plain = append(s.Cells, byKey[key]), append(plain, c)
		}
		return byKey[key]
	}
	for _, m := range run.Manifests {
		var scenario struct{ Programs map[string]*definition }
		_ = json.Unmarshal(m.Scenario, &scenario) // A manifest without a scenario has no programs.
		conditions := ConditionsOf(m)
		for _, c := range m.Cells {
			cell := find(c)
			cell.RunsPrograms, cell.Conditions = scenario.Programs[c.Workload].hasOnlyPrograms(), conditions
		}
	}
	for i := range run.Trials {
		find(run.Trials[i].Cell).Add(&run.Trials[i])
	}
	for _, c := range s.Cells {
		// Comparisons pair trials by their place, however they were stored.
		slices.SortStableFunc(c.Trials, func(a, b *reports.Trial) int { return a.Number - b.Number })
	}
	s.Layout = NewLayout(plain)
	s.sort(s.Cells)
	return &s
}

// A definition is an entry under a scenario's programs.
type definition struct {
	Roles map[string]struct{ Workload json.RawMessage }
}

func (d *definition) hasOnlyPrograms() bool {
	if d == nil {
		return false
	}
	for _, role := range d.Roles {
		if role.Workload != nil {
			return false
		}
	}
	return true
}

// OfHosts lists, on one line, the different descriptions of the machines that had a part in a run.
func OfHosts(run *reports.Run, describe func(reports.Host) string) string {
	var texts []string
	for _, m := range run.Manifests {
		texts = append(texts, describe(m.Host))
		for _, part := range m.Resumed {
			texts = append(texts, describe(part.Host))
		}
	}
	slices.Sort(texts)
	return OneLine(strings.Join(slices.Compact(texts), "; "))
}

// InputFiles returns, by name, the text of each file that a run's scenario read.
func InputFiles(run *reports.Run) map[string]string {
	scenario := struct{ Files map[string]string }{Files: map[string]string{}}
	for _, m := range run.Manifests {
		_ = json.Unmarshal(m.Scenario, &scenario) // A manifest without a scenario names no file.
	}
	return scenario.Files
}

// Name is a cell's label, or its workload in a run of one cell.
func (s *Summary) Name(c *Cell) string {
	if label := s.Label(c.Cell); label != "" {
		return label
	}
	return c.Workload
}

// A Cell is the trials of one combination of settings.
type Cell struct {
	reports.Cell
	Settings []Setting
	Trials   []*reports.Trial
	// RunsPrograms says that the scenario defines the workload, and that all its roles are programs.
	RunsPrograms bool
	// OK, Timeouts, Violations and Errors count trials by status.
	OK, Timeouts, Violations, Errors int
	// HostBound counts the trials that the host set, and HostUnknown the real
	// ones of which that could not be read.
	HostBound, HostUnknown int
	// Loads counts the trials that carried a stream of messages, and Saturated
	// those in which its backlog grew.
	Loads, Saturated int
	Undelivered      int64
	// Evicting counts the trials in which a group evicted a healthy, reachable member.
	Evicting int
	// CutShort counts the trials that ended while the protocol still had timers set.
	CutShort int
	// Conditions are what each trial was expected to meet, and Unmet counts those that missed any.
	Conditions []Condition
	Unmet      int

	// declared holds the workloads' own figures, of which the cell may have any.
	declared []reports.Metric
}

// NewCell summarises the trials of one cell, and goes on pointing to them.
func NewCell(c reports.Cell, trials []reports.Trial, declared ...reports.Metric) *Cell {
	run := reports.Run{Manifests: []reports.Manifest{{Metrics: declared}}, Trials: trials}
	cell := &Cell{Cell: c, Settings: Settings(c), declared: Declared(&run)}
	for i := range trials {
		cell.Add(&trials[i])
	}
	return cell
}

// Add takes one more trial of the cell.
func (c *Cell) Add(t *reports.Trial) {
	if c.RunsPrograms && t.Load == nil && t.Latency != nil {
		// Older results stored the run time of programs as their latency.
		t = new(*t)
		t.RunTime, t.Latency = t.Latency, nil
	}
	c.Trials = append(c.Trials, t)
	switch t.Status {
	case reports.StatusOK:
		c.OK++
	case reports.StatusTimeout:
		c.Timeouts++
	case reports.StatusViolation:
		c.Violations++
	default:
		c.Errors++
	}
	switch {
	case t.HostBound != nil && *t.HostBound:
		c.HostBound++
	case t.HostBound == nil && t.Status == reports.StatusOK && backend.Backend(t.Network).HasPackets():
		c.HostUnknown++
	}
	if len(t.Unmet) > 0 {
		c.Unmet++
	}
	if t.CutShort {
		c.CutShort++
	}
	if evictions, _ := FalseEvictions.Of(t); evictions > 0 {
		c.Evicting++
	}
	if t.Status == reports.StatusOK && t.Load != nil {
		c.Loads++
		c.Undelivered += t.Undelivered
		if t.Saturated {
			c.Saturated++
		}
	}
}

// Keeping returns the cell with only some of its trials.
func (c *Cell) Keeping(keep func(*reports.Trial) bool) *Cell {
	kept := &Cell{Cell: c.Cell, Settings: c.Settings, RunsPrograms: c.RunsPrograms, declared: c.declared}
	for _, t := range c.Trials {
		if keep(t) {
			kept.Add(t)
		}
	}
	return kept
}

// Failed counts the trials that did not end well.
func (c *Cell) Failed() int { return len(c.Trials) - c.OK }

// HasPartialFigures says that a checker kept figures from a trial that timed out.
func (c *Cell) HasPartialFigures() bool {
	return slices.ContainsFunc(c.Trials, func(t *reports.Trial) bool { return t.Status == reports.StatusTimeout && len(t.Extra) > 0 })
}

// Packets adds up the packets of all trials.
func (c *Cell) Packets() reports.Packets {
	var sum reports.Packets
	for _, t := range c.Trials {
		sum.Sent += t.Packets.Sent
		sum.Lost += t.Packets.Lost
		sum.QueueDrops += t.Packets.QueueDrops
		sum.HostDrops += t.Packets.HostDrops
		sum.FaultDrops += t.Packets.FaultDrops
		sum.Duplicated += t.Packets.Duplicated
	}
	return sum
}

// A Series is cells that differ on one axis only, in order along it.
type Series struct {
	// Label names the other axes, and is empty if there are none.
	Label string
	Cells []*Cell
}

// Along splits the cells that have a setting into series along it.
func (s *Summary) Along(axis string) []Series {
	var series []Series
	index := map[string]int{}
	for _, c := range s.Cells {
		if _, ok := Find(c.Settings, axis); !ok {
			continue
		}
		label := s.Label(c.Cell, axis)
		if _, ok := index[label]; !ok {
			index[label] = len(series)
			series = append(series, Series{Label: label})
		}
		series[index[label]].Cells = append(series[index[label]].Cells, c)
	}
	return series
}

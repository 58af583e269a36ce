// Package metrics exposes the records of runs, live or stored, to Prometheus.
package metrics

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// state is how far a run has got.
type state string

// The states of a run. A run may have finished although trials of it failed.
const (
	stateRunning     state = "running"
	stateFinished    state = "finished"
	stateInterrupted state = "interrupted"
	stateFailed      state = "failed"
)

// An Exporter holds the metrics of any number of runs, by name. Its methods
// are safe for concurrent use, and ignore a run or cell that was not begun.
type Exporter struct {
	mu       sync.Mutex
	runs     map[string]*run
	declared map[string]reports.Traffic // by workload: every message type, at zero
}

type run struct {
	state     state
	started   time.Time
	lastTrial time.Time
	timeout   time.Duration
	cells     map[string]*cell
}

// New returns an exporter that has no run yet.
func New() *Exporter {
	return &Exporter{runs: map[string]*run{}, declared: map[string]reports.Traffic{}}
}

// RunName is the run label of the results in dir: the folder's own name.
func RunName(dir string) string {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return filepath.Base(dir)
}

// Declare names a workload's message types before [Exporter.Begin], so that
// their counters start at zero and Prometheus sees the first trial's increase.
func (e *Exporter) Declare(workload string, messages, background []string) {
	zeros := func(names []string) map[string]int64 {
		counts := map[string]int64{}
		for _, name := range names {
			counts[name] = 0
		}
		return counts
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.declared[workload] = reports.Traffic{Messages: zeros(messages), Background: zeros(background)}
}

// Begin starts a run, or resumes it after the trials that are done.
func (e *Exporter) Begin(name string, m reports.Manifest, done []reports.Trial) {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := e.newRun([]reports.Manifest{m}, done)
	r.state, r.started = stateRunning, time.Now()
	e.runs[name] = r
}

// Stored adds a run that was read from disk. One that lacks planned trials
// counts as interrupted.
func (e *Exporter) Stored(name string, stored *reports.Run) {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := e.newRun(stored.Manifests, stored.Trials)
	r.state = stateFinished
	for _, c := range r.cells {
		if len(c.trials) < c.planned {
			r.state = stateInterrupted
		}
	}
	if len(reports.Gaps(stored)) > 0 && stored.Manifests[0].Search != nil {
		r.state = stateInterrupted
	}
	e.runs[name] = r
}

func (e *Exporter) newRun(manifests []reports.Manifest, done []reports.Trial) *run {
	r := &run{cells: map[string]*cell{}}
	var cells []reports.Cell
	own := summary.Declared(&reports.Run{Manifests: manifests})
	plan := func(c reports.Cell, trials int) {
		key := c.Key()
		if r.cells[key] == nil {
			r.cells[key] = newCell(c, e.declared[c.Workload], own)
			cells = append(cells, c)
		}
		r.cells[key].planned = max(r.cells[key].planned, trials)
	}
	for _, m := range manifests {
		if m.Started.After(r.started) {
			r.started = m.Started
		}
		r.timeout = max(r.timeout, m.Timeout)
		for _, c := range m.Cells {
			plan(c, m.Trials)
			for _, condition := range m.Expect {
				r.cells[c.Key()].recorded[series{&unmetTotal, condition}] = 0
			}
		}
	}
	for _, t := range done {
		plan(t.Cell, 0)
		r.record(t)
	}
	for i, label := range cellLabels(cells) {
		r.cells[cells[i].Key()].label = label
	}
	return r
}

func (r *run) record(t reports.Trial) {
	if c := r.cells[t.Key()]; c != nil {
		c.record(t)
		if t.Finished.After(r.lastTrial) {
			r.lastTrial = t.Finished
		}
	}
}

// Live takes a snapshot of a trial that will be recorded: not of a warm-up.
func (e *Exporter) Live(name string, of reports.Cell, snapshot reports.Live) {
	now := time.Now()
	e.update(name, func(r *run) {
		if c := r.cells[of.Key()]; c != nil {
			c.observe(snapshot, now)
		}
	})
}

// Finished adds a trial's record, which replaces its snapshots.
func (e *Exporter) Finished(name string, t reports.Trial) {
	e.update(name, func(r *run) { r.record(t) })
}

// End says how a run ended. Its metrics stay.
func (e *Exporter) End(name string, interrupted bool, failure error) {
	e.update(name, func(r *run) {
		switch {
		case interrupted:
			r.state = stateInterrupted
		case failure != nil:
			r.state = stateFailed
		default:
			r.state = stateFinished
		}
		for _, c := range r.cells {
			c.running = nil
		}
	})
}

func (e *Exporter) update(name string, change func(*run)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := e.runs[name]; r != nil {
		change(r)
	}
}

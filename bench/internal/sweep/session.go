package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/metrics"
	"github.com/lossybench/lossybench/internal/reports/page"
	"github.com/lossybench/lossybench/internal/reports/table"
)

const (
	defaultParent = "results"
	profilesDir   = "profiles"
)

// A Session is a sweep with its result folder open.
type Session struct {
	*Sweep
	// Dir is the result folder.
	Dir string
	// Stored counts the trials in it, and Planned those that it will hold.
	Stored, Planned int
	// MetricsURL is empty unless metrics are served.
	MetricsURL string
	// Say, if set, takes the place of [Runner.Say].
	Say func(string)
	// Observe, if set, is called after each trial, warm-ups too.
	Observe func(scenario.Cell, reports.Trial)
	// Stopped, if set, is called when no node is left, before the report is written.
	Stopped func()
	// Guide is nil unless the sweep is a search.
	Guide Guide

	writer *reports.Writer
	done   map[trialID]bool
	// trials is kept only for a search.
	trials   []reports.Trial
	exporter *metrics.Exporter
	server   *metrics.Server
	// commandFiles are watched for edits.
	commandFiles []commandFile
}

// Open claims the result folder and the metrics address. No node has started
// if it fails.
func (s *Sweep) Open() (_ *Session, err error) {
	session := &Session{Sweep: s, Dir: s.Out, Planned: len(s.Cells) * s.Trials, exporter: metrics.New()}
	// The address comes first, so that a busy port leaves no folder behind.
	if s.MetricsAddr != "" {
		if session.server, err = session.exporter.Serve(s.MetricsAddr); err != nil {
			return nil, err
		}
		session.MetricsURL = session.server.URL()
	}
	if err := session.openFolder(); err != nil {
		return nil, errors.Join(err, session.Close())
	}
	return session, nil
}

func (s *Session) openFolder() (err error) {
	manifest := s.manifest()
	if manifest.Code, err = s.describeCode(); err != nil {
		return err
	}
	if s.Dir == "" {
		if s.Dir, err = newFolder(manifest.Started.Local()); err != nil {
			return fmt.Errorf("cannot make a result folder (%w): choose one with --out", err)
		}
	}
	var stored []reports.Trial
	if s.Resume {
		// All trials of a cell have one timeout, even if the default has changed since.
		if earlier, err := reports.ReadManifest(s.Dir); err == nil {
			for i := range s.Cells {
				s.Cells[i].Timeout = cmp.Or(earlier.TimeoutOf(i), s.Cells[i].Timeout)
			}
		}
		s.writer, stored, err = reports.Resume(s.Dir, manifest)
	} else {
		s.writer, err = reports.Create(s.Dir, manifest)
	}
	if err != nil {
		return err
	}
	indexes := map[string]int{}
	for i, c := range s.Cells {
		indexes[manifest.Cells[i].Key()] = c.Index
		declare(s.exporter, c)
	}
	s.done = map[trialID]bool{}
	for _, t := range stored {
		if index, planned := indexes[t.Key()]; planned {
			s.done[trialID{index, t.Number}] = true
		}
	}
	s.Stored = len(s.done)
	if s.Search != nil {
		s.trials, s.Planned = stored, s.Search.Budget
	}
	s.exporter.Begin(metrics.RunName(s.Dir), manifest, stored)
	return nil
}

func declare(exporter *metrics.Exporter, c scenario.Cell) {
	names := map[bool][]string{}
	for _, m := range c.Workload.Messages {
		names[m.Background] = append(names[m.Background], m.Name)
	}
	exporter.Declare(c.Workload.Name, names[false], names[true])
}

func (s *Sweep) manifest() reports.Manifest {
	m := reports.Manifest{
		Name: s.Name, Version: Version(), Started: time.Now().UTC(), Command: os.Args, Host: describeHost(),
		Seed: s.Seed, Trials: s.Trials, Timeout: s.Timeout, Scenario: s.Record, Metrics: s.Metrics, Cells: make([]reports.Cell, len(s.Cells)),
	}
	m.BuiltInMetrics = table.BuiltInMetrics()
	for i, c := range s.Cells {
		m.Cells[i] = c.Record()
	}
	if slices.ContainsFunc(s.Cells, func(c scenario.Cell) bool { return c.Timeout != s.Timeout }) {
		for _, c := range s.Cells {
			m.CellTimeouts = append(m.CellTimeouts, c.Timeout)
		}
	}
	for _, condition := range s.Conditions {
		m.Expect = append(m.Expect, condition.Text)
	}
	if s.Search != nil {
		m.Search, m.Trials = s.Search, 0
	}
	if s.Shard.Count > 1 {
		m.Shard = new(reports.Shard(s.Shard))
	}
	return m
}

// newFolder makes a folder that no other run has, even one of the same second.
func newFolder(now time.Time) (string, error) {
	if err := os.MkdirAll(defaultParent, 0o777); err != nil {
		return "", err
	}
	base := filepath.Join(defaultParent, now.Format("20060102-150405"))
	for dir, n := base, 2; ; dir, n = fmt.Sprintf("%s-%d", base, n), n+1 {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

// Run runs the trials that the folder lacks, and writes what derives from them.
// It returns what the folder then holds, even beside an error, if that can be read.
func (s *Session) Run(ctx context.Context) (*reports.Run, error) {
	err := s.profiled(func() error { return s.runTrials(ctx) })
	if s.Stopped != nil {
		s.Stopped()
	}
	s.exporter.End(metrics.RunName(s.Dir), ctx.Err() != nil, err)
	run, deriveErr := s.derive()
	if err == nil {
		err = deriveErr
	}
	return run, explainShortage(err)
}

func (s *Session) runTrials(ctx context.Context) (err error) {
	name, runner := metrics.RunName(s.Dir), s.NewRunner(s.Dir)
	defer func() { err = cmp.Or(err, runner.Release()) }()
	if s.server != nil {
		runner.live = func(cell reports.Cell, snapshot reports.Live) { s.exporter.Live(name, cell, snapshot) }
	}
	if s.Say != nil {
		runner.Say = s.Say
	}
	if s.Guide != nil {
		return s.follow(ctx, runner)
	}
	return s.runCells(ctx, runner, s.Cells)
}

// runCells runs and stores the trials that some cells lack.
func (s *Session) runCells(ctx context.Context, runner *Runner, cells []scenario.Cell) error {
	for step := range runner.runSteps(ctx, cells, s.done) {
		record, trace, err := step.record, step.trace, step.err
		if err == nil {
			err = s.checkCode()
		}
		// The trace goes first: a resumed run will not repeat a stored trial.
		if err == nil && trace != nil {
			err = s.writer.SaveTrace(*trace)
		}
		if err != nil {
			return err
		}
		if step.number >= 0 {
			if err := s.writer.Append(record); err != nil {
				return err
			}
			s.Stored++
			s.exporter.Finished(metrics.RunName(s.Dir), record)
			if s.Guide != nil {
				s.trials = append(s.trials, record)
			}
		}
		if s.Observe != nil {
			s.Observe(step.cell, record)
		}
	}
	return nil
}

func (s *Session) profiled(run func() error) error {
	if !s.CPUProfile || s.Stored == s.Planned {
		return run()
	}
	dir := filepath.Join(s.Dir, profilesDir)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, "orchestrator.pprof"))
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = run()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}

func (s *Session) derive() (*reports.Run, error) {
	run, err := reports.LoadRun(s.Dir)
	if err != nil {
		return nil, err
	}
	if err := s.exporter.WriteFile(filepath.Join(s.Dir, "metrics.prom")); err != nil {
		return run, err
	}
	traces, err := reports.LoadTraces(s.Dir)
	if err != nil {
		return run, err
	}
	options := page.Options{Metric: s.Table.Metric, Traces: traces, HTML: filepath.Join(s.Dir, "report.html")}
	if len(traces) > 0 {
		options.ChromeTraces = filepath.Join(s.Dir, "perfetto")
	}
	if table.Check(run, s.Table) != nil {
		options.Metric = "" // No trial measured it, which the table will say. The page can still show the rest.
	}
	return run, page.Save(run, options)
}

// Linger goes on serving metrics for as long as the scenario asks.
func (s *Session) Linger(ctx context.Context) {
	if s.server != nil {
		pause(ctx, s.MetricsLinger)
	}
}

// Close frees the folder and the metrics address.
func (s *Session) Close() (err error) {
	if s.writer != nil {
		err = s.writer.Close()
	}
	if s.server != nil {
		err = errors.Join(err, s.server.Close())
	}
	return err
}

// Failures returns an error if any trial of a run failed, or missed a condition.
func Failures(run *reports.Run) error {
	var failed, unmet []*reports.Trial
	for i := range run.Trials {
		t := &run.Trials[i]
		if t.Status != reports.StatusOK {
			failed = append(failed, t)
		} else if len(t.Unmet) > 0 {
			unmet = append(unmet, t)
		}
	}
	describe := func(what string, trials []*reports.Trial, cause func(*reports.Trial) string) error {
		if len(trials) == 0 {
			return nil
		}
		first := trials[0]
		return fmt.Errorf("%d of %d trials %s; the first was trial %d of %s with %d nodes: %s",
			len(trials), len(run.Trials), what, first.Number, first.Workload, first.Nodes, cause(first))
	}
	return errors.Join(
		describe("failed", failed, func(t *reports.Trial) string { return string(t.Status) + ": " + t.Error }),
		describe("missed a condition", unmet, func(t *reports.Trial) string { return strings.Join(t.Unmet, ", ") }))
}

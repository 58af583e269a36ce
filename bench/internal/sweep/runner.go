package sweep

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/worker"
	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/orchestrator"
	"github.com/lossybench/lossybench/reports"
)

// signalGrace is how long a signal to a whole job may take to reach this
// process after it has ended a node. Such a trial is interrupted, not failed.
const signalGrace = 200 * time.Millisecond

// longSetup is how long a cluster's set-up goes on in silence.
const longSetup = 5 * time.Second

// maxAttempts bounds the runs of one trial on a host that keeps being suspended.
const maxAttempts = 5

// A Runner runs a sweep's trials, and stores none. Only virtual ones may run at once.
type Runner struct {
	// Say tells the user of a long set-up, or of a trial that had to be repeated.
	// Several goroutines may call it at once.
	Say func(string)

	workers worker.Pool
	sweep   *Sweep
	// dir gets logs, captures and profiles.
	dir string
	// live, if set, gets snapshots of counted trials.
	live func(reports.Cell, reports.Live)

	// cluster is kept between trials of the cell at clusterCell, under --reuse.
	cluster     *orchestrator.Cluster
	clusterCell int
	// ideals holds, by trial, those of the group at idealGroup.
	ideals     map[int]*time.Duration
	idealGroup int
}

// NewRunner returns a runner that keeps its nodes' logs under dir.
func (s *Sweep) NewRunner(dir string) *Runner {
	return &Runner{
		Say: func(string) {}, workers: worker.Pool{LogFile: filepath.Join(dir, "logs", "workers.log")},
		sweep: s, dir: dir, ideals: map[int]*time.Duration{},
	}
}

// Trial runs one trial; a negative number is a warm-up. A failure of the trial
// is in its record. An error is an interruption or a host that cannot go on.
func (r *Runner) Trial(ctx context.Context, c scenario.Cell, number int) (reports.Trial, *reports.Trace, error) {
	record := reports.Trial{Cell: c.Record(), Number: number, Seed: r.sweep.seedOf(number)}
	spec, err := c.Spec(record.Seed)
	// A warm-up is traced too, since a cluster that it starts may be kept.
	spec.Trace = r.sweep.Trace
	spec.Progress = r.setupProgress(c)
	var report trial.Report
	switch {
	case err != nil:
		report, err = failed(err), nil
	case c.Backend == scenario.Sim:
		report = sim.Run(ctx, spec, sim.Options{})
		report.Ideal = report.Latency
	case c.Backend == scenario.Virtual:
		report, err = r.inWorker(ctx, c, spec, number)
	default:
		if r.live != nil && number >= 0 {
			spec.Live = func(snapshot reports.Live) { r.live(record.Cell, snapshot) }
		}
		report, err = r.undisturbed(ctx, c, spec, number)
	}
	if ctx.Err() != nil {
		return record, nil, ctx.Err()
	}
	record.Result, record.Regions, record.Finished = report.Result, spec.Network.RegionsOf(spec.Plan.Processes), time.Now().UTC()
	record.NodeNames = c.NodeNames()
	if report.History != nil && number >= 0 {
		err = errors.Join(err, r.storeHistory(c, number, report.History))
	}
	if number < 0 {
		return record, nil, err
	}
	if record.Name = trialName(c, number); report.Trace != nil {
		report.Trace.Cell, report.Trace.Number, report.Trace.Name = record.Cell, number, record.Name
	}
	return record, report.Trace, err
}

func (r *Runner) setupProgress(c scenario.Cell) func(step string, done, total int) {
	said := time.Now()
	return func(step string, done, total int) {
		if time.Since(said) >= longSetup {
			said = time.Now()
			r.Say(fmt.Sprintf("%s: %s, %d of %d", c, step, done, total))
		}
	}
}

func failed(err error) trial.Report {
	return trial.Report{Result: reports.Result{Status: reports.StatusError, Error: err.Error()}}
}

// undisturbed repeats a trial during which this process was suspended.
func (r *Runner) undisturbed(ctx context.Context, c scenario.Cell, spec trial.Spec, number int) (trial.Report, error) {
	for range maxAttempts {
		report, err := r.onProcesses(ctx, c, spec, number)
		if err != nil || ctx.Err() != nil || !report.Suspended {
			return report, err
		}
		r.Say(fmt.Sprintf("warning: lossybench was suspended during trial %d of %s, so the trial runs again", number, c))
	}
	return failed(fmt.Errorf("lossybench was suspended during each of %d attempts at this trial", maxAttempts)), nil
}

func (r *Runner) onProcesses(ctx context.Context, c scenario.Cell, spec trial.Spec, number int) (report trial.Report, err error) {
	if r.cluster != nil && (r.clusterCell != c.Index || !r.cluster.Suits(spec)) {
		if err := r.Release(); err != nil {
			return report, err
		}
	}
	spec.Ideal = r.ideal(ctx, c, spec, number)
	if r.cluster == nil {
		r.cluster, err = orchestrator.Start(ctx, r.config(c, number), spec)
		r.clusterCell = c.Index
	}
	switch {
	case isDiskFull(err):
		return report, err
	case err != nil:
		report, err = failed(err), nil
	default:
		report = r.cluster.Run(ctx, spec)
	}
	report.Ideal = spec.Ideal
	if !r.sweep.Reuse || report.Status != reports.StatusOK {
		err = r.Release()
	}
	if report.Status == reports.StatusError {
		pause(ctx, signalGrace)
	}
	return report, err
}

// ideal runs before the trial, and clears away its garbage, so that neither the
// simulator nor the collector competes with the fabric.
func (r *Runner) ideal(ctx context.Context, c scenario.Cell, spec trial.Spec, number int) *time.Duration {
	if r.idealGroup != c.Group {
		r.idealGroup = c.Group
		clear(r.ideals)
	}
	if _, known := r.ideals[number]; !known && number >= 0 {
		r.ideals[number] = sim.Ideal(ctx, spec)
	}
	runtime.GC()
	return r.ideals[number]
}

func (r *Runner) config(c scenario.Cell, number int) orchestrator.Config {
	s, cell := r.sweep, folderName(c)
	config := orchestrator.Config{
		Backend: stack.Backend(c.Backend), Transport: c.Transport, LowerPriority: s.LowerPriority, KeepAwake: s.KeepAwake,
		LogDir: filepath.Join(r.dir, "logs", cell),
	}
	// A kept cluster's files are named after its first trial.
	name := fmt.Sprintf("trial-%d", number)
	if number < 0 {
		if !s.Reuse {
			return config
		}
		name = fmt.Sprintf("warmup-%d", -number)
	}
	if s.Pcap {
		config.PcapFile = filepath.Join(r.dir, "pcap", cell, name+".pcap")
	}
	if s.Qlog && c.Transport.Name == "quic" {
		config.QlogDir = filepath.Join(r.dir, "qlog", cell, name)
	}
	if s.CPUProfile {
		config.ProfileDir = filepath.Join(r.dir, profilesDir, cell, name)
	}
	return config
}

// Release ends the cluster that --reuse kept, and any workers.
func (r *Runner) Release() error {
	r.workers.Close()
	if r.cluster == nil {
		return nil
	}
	err := r.cluster.Close()
	r.cluster = nil
	return err
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

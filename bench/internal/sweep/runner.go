package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/worker"
	"github.com/lossybench/lossybench/internal/base/hostmem"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
	"github.com/lossybench/lossybench/orchestrator"
)

// signalGrace is how long a signal to a whole job may take to reach this
// process after it has ended a node. Such a trial is interrupted, not failed.
const signalGrace = 200 * time.Millisecond

// longSetup is how long a cluster's set-up goes on in silence.
const longSetup = 5 * time.Second

// checkerGrace is longer than a cluster waits for a node that hangs in set-up.
const checkerGrace = 90 * time.Second

// maxAttempts bounds the runs of one trial on a host that keeps being suspended.
const maxAttempts = 5

// A Runner runs a sweep's trials, and stores none. Only those in workers may run at once.
type Runner struct {
	// Say tells the user of a long set-up, or of a trial that had to be repeated.
	// Several goroutines may call it at once.
	Say func(string)

	workers *worker.Pool
	sweep   *Sweep
	// dir gets logs, captures and profiles.
	dir string
	// live, if set, gets snapshots of counted trials.
	live func(reports.Cell, reports.Live)

	// cluster is kept between trials of the cell at clusterCell, under --reuse.
	cluster     *orchestrator.Cluster
	clusterCell int
	// clusterLogs is the folder of its logs.
	clusterLogs string
	// ideals holds, by trial, those of the group at idealGroup.
	ideals     map[idealKey]reports.Result
	idealGroup int
	// memoryKills is the system's count of them before the trial.
	memoryKills int64
	// setupSteps counts the steps of clusters' set-up.
	setupSteps atomic.Int64
}

// NewRunner returns a runner that keeps its nodes' logs under dir.
func (s *Sweep) NewRunner(dir string) *Runner {
	return &Runner{
		Say: func(string) {}, workers: worker.NewPool(filepath.Join(dir, "logs", "workers.log")),
		sweep: s, dir: dir, ideals: map[idealKey]reports.Result{}, memoryKills: hostmem.Kills(),
	}
}

// Trial runs one trial; a negative number is a warm-up. A failure of the trial
// is in its record. An error is an interruption or a host that cannot go on.
func (r *Runner) Trial(ctx context.Context, c scenario.Cell, number int) (reports.Trial, *reports.Trace, error) {
	record := reports.Trial{Cell: c.Record(), Number: number, Seed: r.sweep.seedOf(c.SeedNumber(number))}
	spec, err := c.Spec(record.Seed)
	record.Drawn = c.DrawnFaults(spec)
	// A warm-up is traced too, since a cluster that it starts may be kept.
	spec.Trace = r.sweep.Trace
	spec.Progress = r.setupProgress(c)
	var report trial.Report
	switch {
	case err != nil:
		report, err = failed(err), nil
	case !c.Backend.HasPackets():
		report, err = r.inWorker(ctx, worker.Simulation, c, spec, number)
	case c.Backend.InVirtualTime():
		report, err = r.inWorker(ctx, worker.Virtual, c, spec, number)
	default:
		if r.live != nil && number >= 0 {
			spec.Live = func(snapshot reports.Live) { r.live(record.Cell, snapshot) }
		}
		report, err = r.undisturbed(ctx, c, spec, number)
	}
	if ctx.Err() != nil {
		return record, nil, ctx.Err()
	}
	record.Graph = reports.GraphToStore(spec.Network.Graph)
	record.Result, record.Regions, record.Finished = report.Result, spec.Network.RegionsOf(spec.Plan.Processes), time.Now().UTC()
	record.NodeNames = c.NodeNames()
	record.Unmet = summary.Unmet(r.sweep.Conditions, &record)
	if report.History != nil && number >= 0 {
		err = errors.Join(err, r.storeHistory(c, number, report.History))
	}
	err = explainShortage(err)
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
		r.setupSteps.Add(1)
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
	return trial.Report{}, fmt.Errorf("lossybench was suspended during each of %d attempts at trial %d of %s", maxAttempts, number, c)
}

func (r *Runner) onProcesses(ctx context.Context, c scenario.Cell, spec trial.Spec, number int) (report trial.Report, err error) {
	if r.cluster != nil && (r.clusterCell != c.Index || !r.cluster.Suits(spec)) {
		if err := r.closeCluster(); err != nil {
			return report, err
		}
	}
	r.memoryKills = hostmem.Kills()
	simulated, err := r.ideal(ctx, c, spec, number)
	if err != nil || simulated.Status != reports.StatusOK {
		return trial.Report{Result: simulated}, err
	}
	spec.Ideal = simulated.Ideal
	// The collector must not compete with the fabric.
	runtime.GC()
	config := r.config(c, number)
	if r.cluster == nil {
		r.cluster, err = orchestrator.Start(ctx, config, spec)
		r.clusterCell, r.clusterLogs = c.Index, config.LogDir
	}
	switch {
	case errors.As(err, new(*fs.PathError)):
		return report, err // The host refused a file, a folder or a process.
	case err != nil:
		report, err = failed(err), nil
	default:
		report, err = r.unlessCheckerHangs(ctx, spec)
	}
	report.Ideal = spec.Ideal
	err = cmp.Or(err, r.hostFailure(spec, report), checkLogs(r.clusterLogs))
	if !r.sweep.Reuse || report.Status != reports.StatusOK {
		err = errors.Join(err, r.closeCluster())
	}
	if report.Status == reports.StatusError {
		pause(ctx, signalGrace)
	}
	return report, err
}

// An idealKey tells apart the ideals of a group. A cut holds up a reliable message, but loses a datagram.
type idealKey struct {
	number   int
	delivery node.Delivery
}

// ideal fails if the workload hangs or exits in the simulator. Its checker would
// otherwise get to do the same in this process.
func (r *Runner) ideal(ctx context.Context, c scenario.Cell, spec trial.Spec, number int) (reports.Result, error) {
	if spec.Plan.NoSimulation != "" {
		return reports.Result{Status: reports.StatusOK}, nil
	}
	if r.idealGroup != c.Group || c.Replays() {
		r.idealGroup = c.Group
		clear(r.ideals)
	}
	key := idealKey{number, spec.Setup.Delivery}
	if known, ok := r.ideals[key]; ok {
		return known, nil
	}
	report, err := r.inWorker(ctx, worker.Ideal, c, spec, number)
	if report.Error != "" {
		report.Error = "while finding the ideal in the simulator: " + report.Error
	}
	r.ideals[key] = report.Result
	return report.Result, err
}

// unlessCheckerHangs runs a trial on the cluster. A checker runs in this process, where
// nothing can end it, so one that never returns ends the sweep.
func (r *Runner) unlessCheckerHangs(ctx context.Context, spec trial.Spec) (trial.Report, error) {
	cluster := r.cluster
	if spec.Roles().StartProcesses() {
		return cluster.Run(ctx, spec), nil // The check of a history has a limit of its own.
	}
	done := make(chan trial.Report, 1)
	go func() { done <- cluster.Run(ctx, spec) }()
	// The start and the trial may each take a timeout. Counting looks allows for a suspended host.
	limit := 2*spec.Timeout + checkerGrace
	looks := time.NewTicker(time.Second)
	defer looks.Stop()
	steps := r.setupSteps.Load()
	for silent := time.Duration(0); silent < limit; silent += time.Second {
		select {
		case report := <-done:
			return report, nil
		case <-looks.C:
		}
		if latest := r.setupSteps.Load(); latest != steps {
			steps, silent = latest, 0
		}
	}
	return trial.Report{}, fmt.Errorf("the checker of %s had not returned after %s: look for an endless loop in it, or raise --timeout", spec.Workload.Name, limit)
}

func (r *Runner) config(c scenario.Cell, number int) orchestrator.Config {
	s, cell := r.sweep, folderName(c)
	// A kept cluster's files are named after its first trial.
	name := fmt.Sprintf("trial-%d", number)
	if number < 0 {
		name = fmt.Sprintf("warmup-%d", -number)
	}
	config := orchestrator.Config{
		Backend: c.Backend, Transport: c.Transport, LowerPriority: s.LowerPriority, KeepAwake: s.KeepAwake,
		LogDir: filepath.Join(r.dir, "logs", cell, name),
	}
	if number < 0 && !s.Reuse {
		return config
	}
	if s.Pcap {
		config.PcapFile = filepath.Join(r.dir, "pcap", cell, name+".pcap")
	}
	if s.Qlog && c.Transport.OverQUIC() {
		config.QlogDir = filepath.Join(r.dir, "qlog", cell, name)
	}
	if s.CPUProfile {
		config.ProfileDir = filepath.Join(r.dir, profilesDir, cell, name)
	}
	return config
}

// Release ends the cluster that --reuse kept, and any workers.
func (r *Runner) Release() error {
	return errors.Join(r.closeCluster(), r.workers.Close())
}

func (r *Runner) closeCluster() error {
	if r.cluster == nil {
		return nil
	}
	err := r.cluster.Close()
	r.cluster = nil
	removeEmptyLogs(r.clusterLogs)
	return err
}

// removeEmptyLogs keeps a long sweep of silent nodes from leaving a file for each node and trial.
func removeEmptyLogs(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && info.Size() == 0 {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // An empty log does no harm.
		}
	}
	_ = os.Remove(dir) // This fails if anything is left.
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

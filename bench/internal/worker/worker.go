// Package worker runs trials in virtual time, in processes that each run one trial at
// a time. A testing/synctest bubble supplies the clock. It needs the testing
// package's flags and exit, which must stay away from the user's program.
package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/base/cpuprofile"
	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/orchestrator"
	"github.com/lossybench/lossybench/reports"
)

const (
	// variable marks a process as a worker.
	variable = "LOSSYBENCH_WORKER"
	// A worker inherits a socket for jobs and replies, and a pipe for its crash report.
	socketDescriptor, crashDescriptor = 3, 4
	// The collector lets the heap grow by gcPercent, which keeps the largest trials
	// in memory. The ballast, which is never touched, spares small ones most collections.
	gcPercent, ballastBytes = 60, 48 << 20
	progressPeriod          = time.Second
)

// A Job is one trial.
type Job struct {
	Config   orchestrator.Config
	Workload string
	Setup    node.Setup
	Network  link.Network
	Faults   []fault.Fault
	Timeout  time.Duration
	Trace    bool
}

// A reply is news of set-up, or else a job's result.
type reply struct {
	Progress *Progress `json:",omitempty"`
	Trial    reports.Trial
	Trace    *reports.Trace
	// Last says that the worker takes no more jobs.
	Last bool
}

// Progress is how far a step of set-up has come.
type Progress struct {
	Step        string
	Done, Total int
}

// Init serves jobs and exits, if this process is a worker.
func Init(workloads []node.Workload) {
	if os.Getenv(variable) == "" {
		return
	}
	socket, err := rawio.UnixConn(os.NewFile(socketDescriptor, "jobs"))
	if err == nil {
		err = debug.SetCrashOutput(os.NewFile(crashDescriptor, "crash"), debug.CrashOptions{})
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s is set, but this process was not started by lossybench: %v\n", variable, err)
		os.Exit(1)
	}
	debug.SetGCPercent(gcPercent)
	s := &server{ballast: make([]byte, ballastBytes), workloads: workloads, replies: json.NewEncoder(socket)}
	jobs := make(chan Job)
	go func() {
		// The end of the socket ends the worker, even in the middle of a trial.
		for decoder := json.NewDecoder(socket); ; {
			var job Job
			if decoder.Decode(&job) != nil {
				syscall.Exit(0)
			}
			jobs <- job
		}
	}()
	serve := func(t *testing.T) {
		for job := range jobs {
			s.serve(t, job)
		}
	}
	testing.Main(func(_, _ string) (bool, error) { return true, nil }, []testing.InternalTest{{Name: "worker", F: serve}}, nil, nil)
}

type server struct {
	ballast   []byte
	workloads []node.Workload
	// mu keeps the watchdog's reply apart from the trial's.
	mu      sync.Mutex
	replies *json.Encoder
}

func (s *server) reply(r reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.replies.Encode(r); err != nil {
		// A checker's figure may be one that JSON cannot hold. If the socket has ended, so will this process.
		_ = s.replies.Encode(reply{Trial: failed(err), Last: r.Last})
	}
}

func failed(err error) reports.Trial {
	return reports.Trial{Result: reports.Result{Status: reports.StatusError, Error: err.Error()}}
}

func (s *server) serve(t *testing.T, job Job) {
	var result reply
	stopProfile, err := profile(job.Config.ProfileDir)
	if err != nil {
		s.reply(reply{Trial: failed(err)})
		return
	}
	dog := watch(func(err error) {
		s.reply(reply{Trial: failed(err), Last: true})
	})
	// Goroutines that outlive a finished trial make the bubble panic, and spoil only the worker.
	finished := false
	defer func() {
		if dog.stop(); finished && recover() != nil {
			result.Last = true
		}
		if stopProfile(); finished {
			s.reply(result)
		}
	}()
	synctest.Test(t, func(*testing.T) {
		defer dog.followClock()()
		report, err := s.run(context.Background(), job)
		if result.Trial.Result, result.Trace = report.Result, report.Trace; err != nil {
			result = reply{Trial: failed(err)}
		}
		// A library's global state may hold this bubble's timers and channels, which the next must not touch.
		result.Last = slices.ContainsFunc(s.workloads, func(w node.Workload) bool { return w.Name == job.Workload && w.Run != nil })
		finished = true
	})
}

func (s *server) run(ctx context.Context, job Job) (report trial.Report, err error) {
	i := slices.IndexFunc(s.workloads, func(w node.Workload) bool { return w.Name == job.Workload })
	if i < 0 {
		return report, fmt.Errorf("the workload %q was not passed to bench.Init", job.Workload)
	}
	spec := trial.Spec{Workload: s.workloads[i], Setup: job.Setup, Network: job.Network, Faults: job.Faults, Timeout: job.Timeout, Trace: job.Trace}
	if spec.Plan, err = trial.Layout(spec.Workload, spec.Setup); err != nil {
		return report, err
	}
	ideal := sim.Ideal(ctx, spec)
	var wall clock.System
	due := wall.Now() + progressPeriod
	spec.Progress = func(step string, done, total int) {
		if now := wall.Now(); now >= due {
			due = now + progressPeriod
			s.reply(reply{Progress: &Progress{step, done, total}})
		}
	}
	cluster, err := orchestrator.Start(ctx, job.Config, spec)
	if err != nil {
		return report, err
	}
	report = cluster.Run(ctx, spec)
	report.Ideal = ideal
	return report, cluster.Close()
}

func profile(dir string) (stop func(), err error) {
	if dir == "" {
		return func() {}, nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	return cpuprofile.Start(filepath.Join(dir, "worker.pprof"))
}

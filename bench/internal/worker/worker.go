// Package worker runs simulations and trials in virtual time, in processes that each run one
// at a time. A protocol there can loop, print or exit without harm to the sweep.
//
// A testing/synctest bubble supplies virtual time. It needs the testing package's flags
// and exit, which must also stay away from the user's program.
package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/base/cpuprofile"
	"github.com/lossybench/lossybench/internal/base/hostmem"
	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/virtualkernel"
	"github.com/lossybench/lossybench/orchestrator"
)

const (
	// A worker inherits a socket for jobs and replies, and a pipe for its crash report.
	socketDescriptor, crashDescriptor = 3, 4
	// The collector lets the heap grow by gcPercent, which keeps the largest trials
	// in memory. The ballast, which is never touched, spares small ones most collections.
	gcPercent, ballastBytes = 60, 48 << 20
	progressPeriod          = time.Second
)

// A Kind is what a job asks for.
type Kind int

const (
	// Virtual is a trial in virtual time, with its ideal.
	Virtual Kind = iota
	// Simulation is a trial in the simulator.
	Simulation
	// Ideal is only a trial's ideal. It fails only if the worker is stuck or dies.
	Ideal
)

// A Job is one trial.
type Job struct {
	Kind Kind
	// Budget, unless it is zero, is the real time after which a simulation is cut short.
	Budget time.Duration
	// Config is for a virtual trial. Other kinds use only its ProfileDir.
	Config orchestrator.Config
	// Workload is empty if the trial has only programs.
	Workload     string
	WorkloadRole string
	Programs     role.Layout
	Setup        node.Setup
	Network      link.Network
	Faults       []fault.Fault
	Timeout      time.Duration
	Trace        bool
	// HistoryFile is where the trial's history goes, if it has one and this is not empty.
	HistoryFile string
	// StartsProcesses asks for a new worker, which serves only this job.
	StartsProcesses bool
	Exec            *execJob `json:",omitempty"`
}

// NewJob takes from a spec all that a worker needs to lay it out again.
func NewJob(kind Kind, spec trial.Spec) Job {
	job := Job{
		Kind: kind, WorkloadRole: spec.WorkloadRole, Programs: spec.Programs, Setup: spec.Setup, Network: spec.Network,
		Faults: spec.Faults, Timeout: spec.Timeout, Trace: spec.Trace, StartsProcesses: kind == Virtual && spec.Roles().StartProcesses(),
	}
	if role.RuntimeOf(spec.Workload) != role.Program {
		job.Workload = spec.Workload.Name
	}
	return job
}

// A reply is news of set-up or of exec, or else a job's result.
type reply struct {
	Progress   *Progress               `json:",omitempty"`
	ExecNews   *execNews               `json:",omitempty"`
	ExecResult orchestrator.ExecResult `json:",omitzero"`
	Trial      reports.Trial           `json:",omitzero"`
	Trace      *reports.Trace
	// Last says that the worker takes no more jobs.
	Last bool
}

// Progress is how far a step of set-up has come.
type Progress struct {
	Step        string
	Done, Total int
}

// initialised says that this program, run again, would become a worker.
var initialised bool

// Init serves jobs and exits, if this process is a worker.
func Init(workloads []node.Workload) {
	if os.Getenv(variable) == "" {
		initialised = true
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
	restoreEnvironment()
	// One thread runs goroutines in an order that repeats.
	runtime.GOMAXPROCS(1)
	runtime.MemProfileRate = 0
	debug.SetGCPercent(gcPercent)
	s := &server{ballast: make([]byte, ballastBytes), workloads: workloads, replies: json.NewEncoder(socket)}
	s.memory = hostmem.Free() / 4 * 3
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
	// memory is what a simulation may use.
	memory int64
	// kernels is nil unless the job starts processes.
	kernels *virtualkernel.Host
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
	if err == nil && job.StartsProcesses {
		s.kernels, err = virtualkernel.NewHost()
		job.Config.Boot = s.kernels.Boot
	}
	if err != nil {
		s.reply(reply{Trial: failed(err)})
		return
	}
	dog := watch(limits{clock: "the workload's plan", stall: max(job.Timeout, longestVirtualStall)}, func(err error) {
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
	run := func() {
		if job.Exec != nil {
			result = s.exec(*job.Exec, dog)
		} else {
			result = s.trial(job, dog)
		}
		// A library's global state may hold this bubble's timers and channels, which the next must not touch.
		result.Last = slices.ContainsFunc(s.workloads, func(w node.Workload) bool { return w.Name == job.Workload && role.RuntimeOf(w) == role.Sockets })
		finished = true
	}
	if job.Kind != Virtual {
		run()
		return
	}
	date := startDate(job.Setup.Seed)
	synctest.Test(t, func(*testing.T) {
		clock.Virtual{}.SetDate(date)
		defer dog.followClock()()
		run()
	})
}

// startDate is just ahead, so that no file or certificate is from the future. Its fraction of a
// second is the seed's, since programs draw their random numbers from that.
func startDate(trialSeed uint64) time.Time {
	fraction := time.Duration(seed.Derive(trialSeed, "date")) % time.Second
	return time.Now().Truncate(time.Second).Add(time.Second + fraction)
}

func (s *server) trial(job Job, dog *watchdog) reply {
	report, err := s.run(job, dog)
	if err == nil && report.History != nil && job.HistoryFile != "" {
		dog.enforce(historyLimits(job.Setup))
		err = StoreHistory(job.HistoryFile, report.History)
	}
	if err != nil {
		return reply{Trial: failed(err)}
	}
	return reply{Trial: reports.Trial{Result: report.Result}, Trace: report.Trace}
}

func (s *server) run(job Job, dog *watchdog) (report trial.Report, err error) {
	var workload node.Workload
	if job.Workload != "" || job.Programs == nil {
		if workload, err = node.FindWorkload(s.workloads, job.Workload); err != nil {
			return report, err
		}
	}
	spec, err := trial.NewSpec(workload, job.Setup, job.Programs)
	if err != nil {
		return report, err
	}
	spec.WorkloadRole, spec.Network, spec.Faults, spec.Timeout, spec.Trace = job.WorkloadRole, job.Network, job.Faults, job.Timeout, job.Trace
	spec.Checking = func() { dog.enforce(historyLimits(job.Setup)) }
	dog.enforce(simulatorLimits(spec, s.memory))
	if job.Kind == Simulation {
		return simulate(spec, job.Budget, dog), nil
	}
	ideal := sim.Ideal(context.Background(), spec, dog.tick)
	report.Status = reports.StatusOK
	if job.Kind == Virtual {
		dog.enforce(s.virtualLimits(spec))
		report, err = s.inVirtualTime(job.Config, spec, dog)
	}
	report.Ideal = ideal
	return report, err
}

func (s *server) virtualLimits(spec trial.Spec) limits {
	if s.kernels == nil {
		return virtualLimits(spec)
	}
	return programLimits(spec.Timeout, spec.Plan.Processes, s.kernels.Busy)
}

func simulate(spec trial.Spec, budget time.Duration, dog *watchdog) trial.Report {
	ctx := context.Background()
	if budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, budget)
		defer cancel()
	}
	report := sim.Run(ctx, spec, sim.Options{Tick: dog.tick})
	report.Ideal = report.Latency
	return report
}

func (s *server) inVirtualTime(config orchestrator.Config, spec trial.Spec, dog *watchdog) (trial.Report, error) {
	var wall clock.System
	due := wall.Now() + progressPeriod
	spec.Progress = func(step string, done, total int) {
		dog.tick()
		if now := wall.Now(); now >= due {
			due = now + progressPeriod
			s.reply(reply{Progress: &Progress{step, done, total}})
		}
	}
	cluster, err := orchestrator.Start(context.Background(), config, spec)
	if err != nil {
		return trial.Report{}, err
	}
	report := cluster.Run(context.Background(), spec)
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

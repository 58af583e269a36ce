package sweep

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/worker"
	"github.com/lossybench/lossybench/internal/base/hostmem"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/reports"
)

// What a worker needs, as measured and rounded up.
const (
	bytesPerWorker      = 128 << 20
	bytesPerVirtualNode = 160 << 10
	// bytesPerProgram suits an interpreter or a small server. Nobody can know what a program will take.
	bytesPerProgram = 32 << 20
	// A part is a node or a link.
	bytesPerSimulatedPart = 1 << 10
)

func (s *Sweep) checkVirtual(c scenario.Cell, spec trial.Spec) error {
	if err := checkTransfers(c, spec); err != nil {
		return err
	}
	worst := spec.Network.Worst(spec.Plan.Processes)
	limited := worst.Rate > 0 || c.MessageCost != nil && *c.MessageCost > 0
	const unlimited = "%s: nothing limits this load, since computing takes no time on --network virtual: add %s"
	switch {
	case limited:
	case spec.Plan.Unpaced:
		return fmt.Errorf(unlimited, c, "--rate or --message-cost")
	case spec.Plan.LinkBytes > 0 && spec.Plan.Duration == 0 && worst.Delay == 0:
		// A fixed amount of data would move in no time, and so have no throughput.
		return fmt.Errorf(unlimited, c, "--delay, --rate or --message-cost")
	}
	nodes, links := spec.Plan.Processes, len(spec.Plan.Links)
	need := bytesPerWorker + int64(nodes)*bytesPerVirtualNode + int64(links)*c.Transport.Cost().VirtualBytes
	need += int64(len(spec.Roles().Nodes(startsProcesses))) * bytesPerProgram
	if free := hostmem.Free(); need > free {
		return fmt.Errorf("%d nodes with %d %s connections need about %.1f GiB of memory in virtual time, and %.1f GiB is free: use fewer nodes, or --network sim",
			nodes, links, c.Transport.Name, float64(need)/(1<<30), float64(free)/(1<<30))
	}
	s.largestWorker = max(s.largestWorker, need)
	return c.Transport.Check(c.Backend)
}

func startsProcesses(r role.Role) bool { return r.Runtime.StartsProcesses() }

func (s *Sweep) checkSimulated(spec trial.Spec) error {
	s.largestWorker = max(s.largestWorker, bytesPerWorker+int64(spec.Plan.Processes+len(spec.Plan.Links))*bytesPerSimulatedPart)
	return sim.Check(spec)
}

func (s *Sweep) chooseJobs() {
	if s.largestWorker == 0 {
		if s.Jobs > 1 {
			s.notef("warning: --jobs has no effect, because only trials of --network virtual and sim run in parallel")
		}
		s.Jobs = 1
		return
	}
	s.Jobs = cmp.Or(s.Jobs, runtime.GOMAXPROCS(0))
	if fit := int(max(hostmem.Free()/s.largestWorker, 1)); fit < s.Jobs {
		s.Jobs = fit
		s.notef("running %d trials at once, because each may need %.1f GiB of memory", fit, float64(s.largestWorker)/(1<<30))
	}
	if s.Reuse || s.Warmup > 0 {
		s.notef("warning: --reuse and --warmup have no effect on --network virtual and sim, where each trial starts afresh")
	}
}

func (r *Runner) inWorker(ctx context.Context, kind worker.Kind, c scenario.Cell, spec trial.Spec, number int) (trial.Report, error) {
	job := worker.NewJob(kind, spec)
	if kind != worker.Ideal {
		job.Config = r.config(c, number)
	}
	if !job.StartsProcesses {
		job.Config.LogDir = ""
	}
	defer removeEmptyLogs(job.Config.LogDir)
	if kind != worker.Ideal && number >= 0 {
		job.HistoryFile = r.historyFile(c, number)
	}
	if c.MessageCost != nil {
		job.Config.MessageCost = *c.MessageCost
	}
	if c.SyncTime != nil {
		job.Config.SyncTime = *c.SyncTime
	}
	report, err := r.workers.Run(ctx, job, func(p worker.Progress) { spec.Progress(p.Step, p.Done, p.Total) })
	if strings.HasPrefix(report.Error, worker.Died) {
		pause(ctx, signalGrace)
	}
	if err != nil || report.Status == reports.StatusOK && !job.StartsProcesses {
		return report, err
	}
	return report, r.hostFailure(spec, report)
}

package orchestrator

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/orchestrator/internal/launch"
	"github.com/lossybench/lossybench/reports"
)

// ordinaryLateness is too little to report, however short the link.
const ordinaryLateness = 500 * time.Microsecond

// usePrograms makes the cluster's nodes the programs of its spec, which serve one trial.
func (c *Cluster) usePrograms(launcher launch.Programs) (err error) {
	// The programs have a working directory of their own.
	temporary, err := filepath.Abs(os.TempDir())
	if err == nil {
		c.scratchDir, err = os.MkdirTemp(temporary, "lossybench-")
	}
	launcher.Layout, launcher.Setup, launcher.ScratchDir = c.shape.Programs, c.shape.Setup, c.scratchDir
	c.launcher, c.dirty = launcher, true
	return err
}

// noteReadiness keeps the programs' start-up out of the span whose load on the host is judged.
func (d *driver) noteReadiness(o eventloop.Observation) {
	if d.spec.Programs == nil || o.Topic != string(program.Ready) || o.Incarnation > 0 || d.nodes[o.Node] == nil {
		return
	}
	if d.readyPrograms++; d.readyPrograms == d.spec.Plan.Processes {
		d.readCPU(d.everyone(), spanStart)
		d.waits.stalls, d.startUp = nil, o.At-d.nodes[o.Node].startedAt
	}
}

// annotatePrograms allows for what the orchestrator cannot see inside programs.
func (d *driver) annotatePrograms(result *reports.Result, worstWait time.Duration) {
	// No latency shows a late fabric to a program that only reports its throughput.
	if result.Load == nil && isLate(result.Host.MeanLateness, d.spec) || starved(worstWait, result.Elapsed-d.startUp, result.Load != nil) {
		result.HostBound = new(true)
	}
	if result.Status != reports.StatusTimeout {
		return
	}
	var running string
	for _, m := range d.nodes {
		if m == nil || m.counts.Program == nil || !m.counts.Program.Running {
			continue
		}
		state, role := m.counts.Program, d.spec.Programs.RoleOf(m.id)
		if !state.Ready {
			result.Error += "\n" + program.Complaint(m.id, role, "never became ready", state.LogTail)
			return
		}
		if running == "" && role.EndsTrial {
			running = "\n" + program.Complaint(m.id, role, fmt.Sprintf("was still running after %s: raise --timeout if it needs longer", d.spec.Timeout), state.LogTail)
		}
	}
	result.Error += running
}

// starved judges the sum of one node's threads' waits. Operations are judged by their
// share of it, until a thread waits all the time: then they queue inside the program,
// and their latency grows far beyond that share.
func starved(worstWait, span time.Duration, hasOperations bool) bool {
	if !hasOperations {
		span /= hostShare
	}
	return worstWait > max(span, 0)
}

// isLate says that the host added more than a tenth to the longest link's delay.
func isLate(meanLateness time.Duration, spec trial.Spec) bool {
	return meanLateness > max(spec.Network.Worst(spec.Plan.Processes).Delay/hostShare, ordinaryLateness)
}

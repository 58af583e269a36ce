package orchestrator

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/orchestrator/internal/lines"
	"github.com/lossybench/lossybench/orchestrator/internal/programnode"
	"github.com/lossybench/lossybench/orchestrator/internal/supervisor"
)

// ordinaryLateness is too little to report, however short the link.
const ordinaryLateness = 500 * time.Microsecond

func (c *Cluster) isProgram(id node.ID) bool { return c.roles.Of(id).Runtime == role.Program }

// onlyPrograms says that no code of ours sees the nodes' messages.
func (c *Cluster) onlyPrograms() bool { return c.isProgram(1) }

func (c *Cluster) attachProgram(order *control.Attach) {
	order.Network.NoOffload = c.config.noOffload
	order.Network.DefaultTCP = order.Transport.TCPOptions()
	order.Program = c.describeProgram(*order)
}

func (c *Cluster) describeProgram(order control.Attach) *control.Program {
	return &control.Program{
		Environment: programnode.Environment(c.roles, c.shape.Setup, c.scratch.Path, node.ID(order.Network.Node), order.Incarnation),
		ScratchDir:  c.scratch.Path, Nodes: c.shape.Plan.Processes, Servers: c.roles.Servers(), DirectOutput: c.config.output != nil,
	}
}

// noteReadiness keeps the programs' start-up out of the span whose load on the host is judged.
func (d *driver) noteReadiness(o eventloop.Observation) {
	if o.Topic != string(program.Ready) || o.Incarnation > 0 || d.nodes[o.Node] == nil || !d.onlyPrograms() {
		return
	}
	d.readyPrograms++
	if d.readyPrograms == d.spec.Plan.Processes {
		d.readCPU(d.everyone(), spanStart)
		d.waits.stalls, d.startUp = nil, o.At-d.nodes[o.Node].startedAt
	}
}

// hostSetPrograms allows for what the orchestrator cannot see inside programs.
func (d *driver) hostSetPrograms(result reports.Result, worstWait time.Duration) bool {
	// No latency shows a late fabric to a program that only reports its throughput.
	return result.Load == nil && isLate(result.Host.MeanLateness, d.spec) || starved(worstWait, result.Elapsed-d.startUp, result.Load != nil)
}

// lateProgram has a line about the program that made a trial time out, if one did.
func (d *driver) lateProgram() (line string) {
	for _, m := range d.nodes {
		if m == nil || m.counts.Program == nil || !m.counts.Program.Running {
			continue
		}
		state, r := m.counts.Program, d.roles.Of(m.id)
		if !state.Ready {
			return "\n" + program.Complaint(m.id, r.Name, "never became ready"+bufferingHint(r.Ready, state.LogTail), state.LogTail)
		}
		if line == "" && r.EndsTrial {
			line = "\n" + program.Complaint(m.id, r.Name, fmt.Sprintf("was still running after %s: raise --timeout if it needs longer", d.spec.Timeout), state.LogTail)
		}
	}
	return line
}

// bufferingHint suspects a buffer if the program was to say that it is ready, and has said little.
func bufferingHint(ready *role.Probe, logTail string) string {
	switch {
	case ready == nil || ready.URL != "" || ready.Port != 0 || ready.Command != nil:
		return ""
	case ready.Log == "":
		return " (its event may be waiting in a buffer: flush each line)"
	case strings.Count(logTail, "\n")+1 < lines.TailLines:
		return " (" + program.BufferingAdvice + ")"
	}
	return ""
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

// ProgramsCPU is the CPU time of this process's descendants, which in virtual time run the programs' own code.
func ProgramsCPU() time.Duration {
	return cmp.Or(new(supervisor.Meter).Read(os.Getpid()), &supervisor.CPUTimes{}).Ran
}

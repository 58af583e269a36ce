package orchestrator

import (
	"cmp"
	"time"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/network/fabric"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

// hostShare is the part of a latency that the host may explain.
const hostShare = 10

const (
	spanStart = iota
	spanEnd
)

// judgesHost says that the trial will have a result, which a busy host could spoil.
func (d *driver) judgesHost() bool { return !d.virtual() && !d.spec.Setup.Endless }

// readCPU reads from outside: asking the nodes would wake them all at once,
// and make the very wait that it measures.
func (d *driver) readCPU(ids []node.ID, end int) {
	for _, id := range ids {
		if m := d.nodes[id]; m != nil {
			if m.cpu[end] = m.CPUTimes(); m.cpu[end] != nil && end == spanStart {
				m.waited = m.cpu[end].Waited
			}
		}
	}
}

// periodPerNode is a hundred times what it costs to sample one.
const periodPerNode = 15 * time.Millisecond

// A waitSampler finds the times at which a node of a load went without a core.
// Its total wait cannot tell one long stall from many short waits.
type waitSampler struct {
	last, due time.Duration
	stalls    []time.Duration
}

// sampleWaits takes a sample if one is due, and returns when the next is.
func (d *driver) sampleWaits() time.Duration {
	w, now := &d.waits, d.clock.Now()
	if !d.judgesHost() {
		return fault.Never
	}
	if now < w.due {
		return w.due
	}
	// Sampling many nodes must not become a load of its own.
	period := max(watchPeriod, time.Duration(len(d.nodes))*periodPerNode)
	if w.due == 0 {
		w.last, w.due = now, now+period
		return w.due
	}
	var longest time.Duration
	for _, m := range d.nodes {
		if m == nil {
			continue
		}
		if times := m.CPUTimes(); times != nil {
			longest, m.waited = max(longest, times.Waited-m.waited), times.Waited
		}
	}
	if longest >= (now-w.last)/(watchPeriod/shortestStall) {
		w.stalls = append(w.stalls, longest)
	}
	w.last, w.due = now, now+period
	return w.due
}

// hostSetTail says that stalls explain a tenth of a load's p99, and that the p99
// is that far above the median.
func hostSetTail(result reports.Result) bool {
	if result.Load == nil || result.P99 == nil || result.Latency == nil {
		return false
	}
	return min(result.Host.TailDelay, *result.P99-*result.Latency) > *result.P99/hostShare
}

// hostFilledQueue says that a stall may have caused an overflow. After a stall, the
// acknowledgements arrive together, and in slow start they release twice as much data.
func hostFilledQueue(stats fabric.Stats) bool {
	return stats.BriefestOverflow > 0 && 2*stats.MaxLateness > stats.BriefestOverflow
}

// hostLoad also returns the longest wait of one node.
func (d *driver) hostLoad() (load *reports.HostLoad, worstWait time.Duration) {
	load = &reports.HostLoad{MeanLateness: d.judged.MeanLateness, MaxLateness: d.judged.MaxLateness}
	var ran, waited time.Duration
	for _, m := range d.incarnations {
		start, end := m.cpu[spanStart], m.cpu[spanEnd]
		if start == nil || end == nil {
			return load, 0
		}
		ran += end.Ran - start.Ran
		waited += end.Waited - start.Waited
		worstWait = max(worstWait, end.Waited-start.Waited)
	}
	load.CPU, load.CPUWait = &ran, &waited
	return load, worstWait
}

// floor is the least latency that any host could give, or 0 if that is unknown.
// Jitter, or the luck of a fault's timing, can beat the ideal.
func (d *driver) floor() time.Duration {
	if d.spec.Ideal == nil || len(d.spec.Faults) > 0 || d.spec.Network.Worst(d.spec.Plan.Processes).Jitter > 0 {
		return 0
	}
	return *d.spec.Ideal
}

// hostBound estimates how much of a trial's latency was the host's. Each hop
// of the path that set the latency pays the fabric's mean lateness and the
// nodes' mean wait for a core per message received. Summing all nodes' waits
// instead would count those that overlap.
func hostBound(result reports.Result, received int64, worstWait, floor time.Duration) *bool {
	if result.Packets.HostDrops > 0 || hostSetTail(result) {
		return new(true)
	}
	var waited time.Duration
	if result.Host.CPUWait != nil {
		waited = *result.Host.CPUWait
	}
	hops := time.Duration(max(result.Hops, 1))
	latency, waitOnPath := result.Elapsed, waited
	excess := latency
	timed := cmp.Or(result.Latency, result.RunTime)
	if timed != nil {
		latency, waitOnPath = *timed, hops*waited/time.Duration(max(received, 1))
		excess = latency - floor
	}
	// All nodes must finish an election or a transfer, so the one that waited most held
	// it up. In a paced load or a failover, most of that wait lies outside the latency.
	if timed != nil && result.Elapsed < 2*latency {
		waitOnPath = max(waitOnPath, worstWait)
	}
	// A wait off the critical path delayed nothing.
	bound := min(hops*result.Host.MeanLateness+waitOnPath, excess) > latency/hostShare
	if !bound && result.Host.CPUWait == nil {
		return nil
	}
	return &bound
}

// spinning is the virtual time that the programs' loops have taken since the trial's start.
func (d *driver) spinning() (total time.Duration) {
	if !d.virtual() {
		return 0
	}
	for _, m := range d.incarnations {
		if start := m.cpu[spanStart]; start != nil {
			total += m.CPUTimes().Ran - start.Ran
		}
	}
	return total
}

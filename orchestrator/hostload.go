package orchestrator

import (
	"time"

	"github.com/lossybench/lossybench/internal/clock"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/reports"
)

// hostShare is the part of a latency that the host may explain.
const hostShare = 10

// cpuTimes are a process's totals.
type cpuTimes struct {
	// ran is over all threads; waited is the time that they were ready to run
	// and had no core.
	ran, waited time.Duration
}

const (
	spanStart = iota
	spanEnd
)

// readCPU reads from outside: asking the nodes would wake them all at once,
// and make the very wait that it measures.
func (s *session) readCPU(ids []node.ID, end int) {
	for _, id := range ids {
		if p := s.nodes[id]; p != nil {
			if p.cpu[end] = readCPUTimes(p.command.Process.Pid); p.cpu[end] != nil && end == spanStart {
				p.waited = p.cpu[end].waited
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
func (s *session) sampleWaits() time.Duration {
	w, now := &s.waits, clock.Now()
	if now < w.due {
		return w.due
	}
	// Sampling many nodes must not become a load of its own.
	period := max(watchPeriod, time.Duration(len(s.nodes))*periodPerNode)
	if w.due == 0 {
		w.last, w.due = now, now+period
		return w.due
	}
	var longest time.Duration
	for _, p := range s.nodes {
		if p == nil {
			continue
		}
		if times := readCPUTimes(p.command.Process.Pid); times != nil {
			longest, p.waited = max(longest, times.waited-p.waited), times.waited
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

// hostLoad also returns the longest wait of one node.
func (s *session) hostLoad() (load *reports.HostLoad, worstWait time.Duration) {
	load = &reports.HostLoad{MeanLateness: s.judged.MeanLateness, MaxLateness: s.judged.MaxLateness}
	var ran, waited time.Duration
	for _, p := range s.incarnations {
		start, end := p.cpu[spanStart], p.cpu[spanEnd]
		if start == nil || end == nil {
			return load, 0
		}
		ran += end.ran - start.ran
		waited += end.waited - start.waited
		worstWait = max(worstWait, end.waited-start.waited)
	}
	load.CPU, load.CPUWait = &ran, &waited
	return load, worstWait
}

// floor is the least latency that any host could give, or 0 if that is unknown.
// Jitter, or the luck of a fault's timing, can beat the ideal.
func (s *session) floor() time.Duration {
	if s.spec.Ideal == nil || len(s.spec.Faults) > 0 || s.spec.Network.Worst(s.spec.Plan.Processes).Jitter > 0 {
		return 0
	}
	return *s.spec.Ideal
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
	if result.Latency != nil {
		latency, waitOnPath = *result.Latency, hops*waited/time.Duration(max(received, 1))
		excess = latency - floor
	}
	// All nodes must finish an election or a transfer, so the one that waited most held
	// it up. In a paced load or a failover, most of that wait lies outside the latency.
	if result.Latency != nil && result.Elapsed < 2*latency {
		waitOnPath = max(waitOnPath, worstWait)
	}
	// A wait off the critical path delayed nothing.
	bound := min(hops*result.Host.MeanLateness+waitOnPath, excess) > latency/hostShare
	if !bound && result.Host.CPUWait == nil {
		return nil
	}
	return &bound
}

package orchestrator

import (
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/network/fabric"
	"github.com/lossybench/lossybench/internal/reports"
)

func TestTheHostBoundVerdict(t *testing.T) {
	const ms = time.Millisecond
	// Ten hops and twenty messages in 100 ms.
	trial := func(lateness time.Duration, waited *time.Duration) reports.Result {
		return reports.Result{
			Outcome: reports.Outcome{Latency: new(100 * ms), Hops: 10}, Elapsed: 100 * ms,
			Host: &reports.HostLoad{MeanLateness: lateness, CPUWait: waited},
		}
	}
	dropping, timedOut, failover := trial(0, nil), trial(0, new(15*ms)), trial(0, new(15*ms))
	dropping.Packets.HostDrops = 1
	timedOut.Outcome = reports.Outcome{}
	failover.Elapsed = time.Second
	transfer, harmless := trial(0, new(15*ms)), trial(ms/20, new(ms))
	transfer.Load, transfer.Hops = &reports.Load{}, 1
	harmless.Latency = new(time.Duration)

	for name, c := range map[string]struct {
		result    reports.Result
		worstWait time.Duration
		want      *bool
	}{
		"an idle host":                        {trial(ms/20, new(ms)), ms / 10, new(false)},
		"a late fabric":                       {trial(2*ms, new(ms)), 0, new(true)},
		"all nodes wait":                      {trial(0, new(30*ms)), 2 * ms, new(true)},
		"two causes that add up":              {trial(ms*6/10, new(12*ms)), ms, new(true)},
		"one node waits":                      {trial(0, new(15*ms)), 15 * ms, new(true)},
		"one node waits, over a longer trial": {failover, 15 * ms, new(false)},
		"one node waits, in a transfer":       {transfer, 15 * ms, new(true)},
		"a fault that changed nothing":        {harmless, ms, new(false)},
		"a timeout":                           {timedOut, 5 * ms, new(true)},
		"a drop that the model did not order": {dropping, 0, new(true)},
		"no scheduler statistics":             {trial(0, nil), 0, nil},
		"no statistics, and a late fabric":    {trial(2*ms, nil), 0, new(true)},
	} {
		got := hostBound(c.result, 20, c.worstWait, 0)
		if (got == nil) != (c.want == nil) || got != nil && *got != *c.want {
			t.Errorf("%s: got %s, want %s", name, verdict(got), verdict(c.want))
		}
	}
}

func TestTheHostExplainsNoMoreThanTheExcessOverTheIdeal(t *testing.T) {
	const ms = time.Millisecond
	finished := reports.Result{Outcome: reports.Outcome{Latency: new(100 * ms)}, Elapsed: 100 * ms, Host: &reports.HostLoad{CPUWait: new(50 * ms)}}
	timedOut := finished
	timedOut.Latency = nil
	got := [...]bool{*hostBound(finished, 1, 0, 95*ms), *hostBound(finished, 1, 0, 85*ms), *hostBound(timedOut, 1, 0, 95*ms)}
	if got != [...]bool{false, true, true} {
		t.Errorf("near the ideal, far from it and timed out: got %v", got)
	}
}

func TestAStallThatCanOverflowAQueueIsTheHosts(t *testing.T) {
	const ms = time.Millisecond
	for stats, want := range map[fabric.Stats]bool{
		{MaxLateness: 7 * ms, BriefestOverflow: 4 * ms}:  true,
		{MaxLateness: 7 * ms, BriefestOverflow: 40 * ms}: false,
		{MaxLateness: 7 * ms}:                            false,
	} {
		if hostFilledQueue(stats) != want {
			t.Errorf("%+v: want %v", stats, want)
		}
	}
}

func verdict(bound *bool) string {
	if bound == nil {
		return "unknown"
	}
	return map[bool]string{true: "host-bound", false: "clear"}[*bound]
}

func TestAStallThatSetsOnlyTheTailIsHostBound(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		stalls []time.Duration
		p99    time.Duration
		delay  time.Duration
		want   bool
	}{
		"one long stall":               {[]time.Duration{300 * ms}, 205 * ms, 200 * ms, true},
		"many short stalls":            {slices.Repeat([]time.Duration{30 * ms}, 20), 30 * ms, 25 * ms, true},
		"a stall of under a hundredth": {[]time.Duration{90 * ms}, 205 * ms, 0, false},
		"a stall beside a slow repair": {[]time.Duration{110 * ms}, 205 * ms, 10 * ms, false},
		"a stall that delayed nothing": {[]time.Duration{300 * ms}, 5 * ms, 200 * ms, false},
	} {
		load := reports.Result{Outcome: reports.Outcome{Latency: new(5 * ms), Load: &reports.Load{P99: &c.p99}}, Elapsed: 10 * time.Second}
		load.Host = &reports.HostLoad{CPUWait: new(time.Duration), TailDelay: tailDelay(c.stalls, load.Elapsed)}
		if got := *hostBound(load, 1, 0, 0); got != c.want || load.Host.TailDelay != c.delay {
			t.Errorf("%s: got %v with a delay of %s, want %v with %s", name, got, load.Host.TailDelay, c.want, c.delay)
		}
	}
}

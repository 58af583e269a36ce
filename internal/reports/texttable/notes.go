package texttable

import (
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// mostFailures bounds the failures that are quoted.
const mostFailures = 10

func notes(s *summary.Summary, chosen summary.Selection) []string {
	var lines []string
	note := func(text string, applies func(*summary.Cell) bool) {
		if slices.ContainsFunc(s.Cells, applies) {
			lines = append(lines, text)
		}
	}
	note(markHostBound+"N: N trials were host-bound: this machine, not the emulated network, set their time. "+
		"Stop other programs, or use fewer nodes, a longer --delay, a lighter load or more cores (docs/backends.md).",
		func(c *summary.Cell) bool { return c.HostBound > 0 })
	note("On the virtual network, computing takes no time, as if each node had an infinitely fast CPU.",
		func(c *summary.Cell) bool { return summary.HasFreeCPU(c.Cell) })
	note("Programs ran loops that do not wait, and those did take time. --metric spinning shows how much.",
		func(c *summary.Cell) bool { return c.Has(summary.Spinning) })
	note("Use --message-cost to give each message a cost.",
		func(c *summary.Cell) bool { return summary.HasFreeCPU(c.Cell) && c.Has(summary.Messages) })
	note("The disk takes no time either. Use --sync-time to give each sync a cost.",
		func(c *summary.Cell) bool { return summary.HasFreeDisk(c.Cell, s.Manifest) })
	note(markHostUnknown+": this system does not say how long nodes waited for a CPU, so trials may be host-bound. "+
		"Compare them with the ideal, or run on Linux.",
		func(c *summary.Cell) bool { return c.HostBound == 0 && c.HostUnknown > 0 })
	note(markSaturated+"N: N trials were saturated: the backlog grew, so their latency depends on their length. "+
		"Offer a lower rate to measure latency.",
		func(c *summary.Cell) bool { return c.Saturated > 0 })
	note("The load is a closed loop: it waits for the system, so a stall delays few operations and the percentiles hide it. "+
		"Give op-rate or publish-rate a number for an open loop.",
		func(c *summary.Cell) bool {
			return slices.ContainsFunc(c.Trials, func(t *reports.Trial) bool { return t.Load != nil && t.ClosedLoop })
		})
	note(markEvicting+"N: in N trials a group evicted a member that was healthy and reachable. "+
		"Check the group's timeouts against the link and the load.",
		func(c *summary.Cell) bool { return c.Evicting > 0 })
	note("Failover, and an election's latency, start when the last fault ends, so they leave out the time that it lasted. "+
		"Compare protocols by their outage.",
		func(c *summary.Cell) bool {
			return slices.ContainsFunc(chosen, c.CountsFromRepair) || chosen.IsDefault() && c.CountsFromRepair(summary.Failover)
		})
	note("The transport none means that the workload opens its own sockets. It has no ideal, and its messages are not counted.",
		func(c *summary.Cell) bool { return c.OwnSockets() && c.FirstFlows() == nil })
	note("The transport none means that each flow names its own.",
		func(c *summary.Cell) bool { return c.OwnSockets() && c.FirstFlows() != nil })
	note("Unpublished messages fell due while their publisher was dead or rejoining. They are in no other figure.",
		func(c *summary.Cell) bool {
			return chosen.IsDefault() && c.Sample(summary.Unpublished).Sum() > 0
		})
	note(`Undelivered messages count as infinitely slow. If a figure falls on one of them, the table shows "never".`,
		func(c *summary.Cell) bool { return c.Undelivered > 0 })
	note(`A trial that timed out counts as infinitely slow. If a figure depends on such a trial, the table shows "timeout".`,
		func(c *summary.Cell) bool { return c.Timeouts > 0 })
	note(fmt.Sprintf("An interval needs at least %d measured trials.", summary.MinTrials),
		func(c *summary.Cell) bool {
			return slices.ContainsFunc(chosen, c.Has) && c.OK+c.Timeouts < summary.MinTrials
		})
	note(markCutShort+"N: N trials ended while the protocol still had timers set, and so have no count of messages. "+
		"Set EndWhenQuiet in the workload's Plan, or set Heartbeat if its timers never stop.",
		func(c *summary.Cell) bool { return c.CutShort > 0 })
	note("A workload's own figures include what its checker had counted in the trials that timed out.",
		func(c *summary.Cell) bool {
			return (chosen.IsDefault() || slices.ContainsFunc(chosen, summary.Metric.IsOwn)) && c.HasPartialFigures()
		})
	note("Some groups were not checked in full, since a fault erased evidence: see unchecked in trials.jsonl.",
		func(c *summary.Cell) bool {
			return slices.ContainsFunc(c.Trials, func(t *reports.Trial) bool { return t.Groups != nil && len(t.Unchecked) > 0 })
		})
	return slices.Concat(lines, unsettled(s), failures(s))
}

// unsettled quotes the first host-bound trial whose transport misjudged its link.
func unsettled(s *summary.Summary) []string {
	for _, c := range s.Cells {
		if c.Link.Loss == 0 && len(c.Schedule) == 0 && c.Packets().Lost == 0 {
			continue // Its links were not primed, since no loss needs repair.
		}
		for _, t := range c.Trials {
			if e := t.RoundTrip; e != nil && !e.Settled && t.HostBound != nil && *t.HostBound {
				return []string{fmt.Sprintf("A transport's estimate of the round trip had not settled when some host-bound trials started, "+
					"which changes what a loss costs. In trial %d of %s it was %s ± %s, on a link of %s.", t.Number, s.Name(c),
					summary.Seconds.Format(e.Smoothed.Seconds()), summary.Seconds.Format(e.Variation.Seconds()), summary.Seconds.Format(e.Link.Seconds()))}
			}
		}
	}
	return nil
}

// failures quotes the first trial of each kind that failed in each cell,
// violations first, since they show a protocol to be wrong.
func failures(s *summary.Summary) []string {
	var lines []string
	for _, status := range []reports.Status{reports.StatusViolation, reports.StatusError, reports.StatusTimeout} {
		for _, c := range s.Cells {
			for _, alike := range c.Failures(status) {
				lines = append(lines, fmt.Sprintf("FAILED %s: %s in %d of %d trials. Trial %d: %.300s",
					s.Name(c), status, len(alike), len(c.Trials), alike[0].Number, summary.Cause(alike[0])))
			}
		}
	}
	if more := len(lines) - mostFailures; more > 0 {
		lines = append(lines[:mostFailures], fmt.Sprintf("FAILED: %d more like these are in trials.jsonl.", more))
	}
	return lines
}

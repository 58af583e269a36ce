package meter

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
	"github.com/lossybench/lossybench/internal/reports"
)

// Outages returns an entry for each fault that is not the end of another. measure gets
// the time from that fault to the next such fault, or to [era.Forever].
func Outages[ID ~int](eras era.Log[ID], origin time.Duration, measure func(from, to time.Duration) (length time.Duration, unrecovered bool)) []reports.Outage {
	begun := eras.Begun()
	var outages []reports.Outage
	for i, e := range begun {
		outage := reports.Outage{Action: e.Action, At: e.From - origin}
		outage.Length, outage.Unrecovered = measure(e.From, begun.End(i))
		outages = append(outages, outage)
	}
	return outages
}

// A stall is a time in which a client ran, and a success was overdue.
type stall struct {
	span
	// endless says that the load ended before the stall did.
	endless bool
}

// outages charges each fault with the longest stall between it and the next.
func (m *Meter[ID]) outages(load Load[ID]) []reports.Outage {
	if !load.Eras.Faulted() {
		return nil
	}
	failures := map[int][]Operation{}
	for _, o := range m.failures {
		failures[o.Client] = append(failures[o.Client], o)
	}
	stalls := load.timesWithoutClients()
	for i, client := range load.Clients {
		stalls = append(stalls, load.stalls(client, m.record(i), failures[i])...)
	}
	return Outages(load.Eras, load.Origin, func(from, to time.Duration) (length time.Duration, unrecovered bool) {
		for _, s := range stalls {
			start := max(s.from, from)
			// A stall that begins with the next fault is that one's alone, unless both came at once.
			if start < s.to && (start < to || start == from) {
				length = max(length, min(s.to, to)-start)
				unrecovered = unrecovered || s.endless || s.to > to
			}
		}
		return length, unrecovered
	})
}

// waits lists the times without a success that follow from, and returns the last success.
func (r *record) waits(from time.Duration) (waits []span, last time.Duration) {
	last = from
	for _, run := range r.runs {
		waits, last = append(waits, span{last, run.from}), max(last, run.to)
	}
	return waits, last
}

// stalls finds the waits that outlast a client's patience. Each begins when a success was expected.
func (l Load[ID]) stalls(client Client[ID], r *record, failures []Operation) (stalls []stall) {
	start, quickest := r.firstDue, time.Duration(0)
	for _, o := range failures {
		start = min(start, o.Due)
	}
	if start == era.Forever {
		start = l.Start
	}
	if len(r.runs) > 0 {
		quickest = slices.MinFunc(r.runs, func(a, b run) int { return cmp.Compare(a.least, b.least) }).least
	}
	// Nothing can succeed at the very start.
	waits, last := r.waits(start + quickest)
	period := client.Period
	if period == 0 {
		period = usualWait(waits, l.Eras[1].From)
	}
	until := client.Until
	for _, o := range failures {
		if o.Due > r.lastDue {
			until = max(until, o.Returned, o.Due+quickest+period)
		}
	}
	waits = append(append(waits, r.gaps...), span{last, until})
	for i, wait := range waits {
		if wait.length() > cmp.Or(client.Patience, 2*period) {
			overdue := stall{span{wait.from + period, wait.to}, i == len(waits)-1}
			stalls = append(stalls, l.whileRunning(client.Node, overdue)...)
		}
	}
	return stalls
}

// usualWait is the median time between two successes before the first fault.
func usualWait(waits []span, firstFault time.Duration) time.Duration {
	var lengths []time.Duration
	for i, wait := range waits {
		if i > 0 && wait.to <= firstFault {
			lengths = append(lengths, wait.length())
		}
	}
	return Median(lengths)
}

// whileRunning leaves out the times in which the client's own node did not run.
func (l Load[ID]) whileRunning(node ID, s stall) (parts []stall) {
	for i := l.Eras.Index(s.from); node != 0 && i <= l.Eras.Index(s.to); i++ {
		if !l.Eras[i].Running[node] {
			parts = append(parts, stall{span: span{s.from, l.Eras[i].From - l.BatchStep}})
			s.from = min(l.Eras.End(i), s.to)
		}
	}
	return append(parts, s)
}

// timesWithoutClients have no service, although no running client waits.
func (l Load[ID]) timesWithoutClients() (stalls []stall) {
	for i, e := range l.Eras {
		if slices.ContainsFunc(l.Clients, func(c Client[ID]) bool { return c.Node == 0 || e.Running[c.Node] }) {
			continue
		}
		s := stall{span{max(e.From, l.Start), min(l.Eras.End(i), l.End)}, l.Eras.End(i) >= l.End}
		if len(stalls) > 0 && stalls[len(stalls)-1].to == s.from {
			s.from = stalls[len(stalls)-1].from
		}
		stalls = append(stalls, s)
	}
	return stalls
}

// longestGap is the longest that a receiver went without a success, whatever the cause.
func (l Load[ID]) longestGap(receivers []receiver) (longest time.Duration) {
	for _, r := range receivers {
		if r.dead || r.restarted {
			continue
		}
		waits, last := r.waits(l.Start)
		for _, wait := range append(append(waits, r.gaps...), span{last, l.End}) {
			longest = max(longest, wait.length())
		}
	}
	return longest
}

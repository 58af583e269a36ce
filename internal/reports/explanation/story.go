package explanation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

const (
	// A step is slow if it took more than leastExcess, and a tenth, beyond its propagation.
	leastExcess = time.Millisecond
	mostStories = 10
	mostDrops   = 5
	// mostHops is how much of the path's chain of nodes is written out.
	mostHops = 40
)

func isSlow(t *reports.Trace, m reports.Message) bool {
	spent := ledgerOf(t, m).spent
	return spent[lossRecovery] > 0 || Flight(m)-spent[propagation] > max(leastExcess, spent[propagation]/10)
}

// tellPath describes the critical path, and its longest slow steps.
func (e *Explanation) tellPath(t *reports.Trace) {
	type step struct {
		from, length time.Duration
		Story
	}
	messages := critical(t)
	var slow []step
	for _, m := range messages {
		if isSlow(t, m) {
			slow = append(slow, step{m.Sent, Flight(m), tellMessage(t, m)})
		}
	}
	e.Overview = append(e.Overview, fmt.Sprintf("The critical path runs from %s to %s, through %s (%d slow) and %s.",
		Millis(t.Path.From), Millis(t.Path.To), summary.Plural(len(messages), "message"), len(slow), summary.Plural(timersOf(t.Path), "timer")))
	if last := len(t.Faults) - 1; last >= 0 && t.Faults[last].At == t.Path.From {
		e.Overview = append(e.Overview, fmt.Sprintf("The latency counts from the last fault (%s, from %q), so only the time after that is divided.", t.Faults[last].Action, t.Faults[last].Text))
	}
	if nodes := chain(messages); nodes != "" {
		e.Overview = append(e.Overview, "It visits the nodes "+nodes+".")
	}
	for waits := t.Path.Waits; len(waits) > 0; {
		run := 1
		for run < len(waits) && waits[run].For == waits[0].For && waits[run].Node == waits[0].Node && waits[run].From == waits[run-1].To {
			run++
		}
		if from, to := max(waits[0].From, t.Path.From), waits[run-1].To; to-from > leastExcess {
			slow = append(slow, step{from, to - from, tellWaits(waits[:run], to-from)})
		}
		waits = waits[run:]
	}
	if len(slow) > mostStories {
		e.Overview = append(e.Overview, fmt.Sprintf("Of its %d slow messages and waits, the %d longest follow.", len(slow), mostStories))
		slices.SortStableFunc(slow, func(a, b step) int { return cmp.Compare(b.length, a.length) })
		slow = slow[:mostStories]
	}
	slices.SortStableFunc(slow, func(a, b step) int { return cmp.Compare(a.from, b.from) })
	for _, s := range slow {
		e.Stories = append(e.Stories, s.Story)
	}
}

func timersOf(path *reports.Path) (n int) {
	for _, w := range path.Waits {
		if w.For == reports.WaitTimer {
			n++
		}
	}
	return n
}

// chain is empty if times do not order the messages, as in virtual time without delay.
func chain(messages []reports.Message) string {
	if len(messages) < 2 {
		return ""
	}
	nodes := []string{fmt.Sprint(messages[0].From)}
	for i, m := range messages {
		if i > 0 && m.From != messages[i-1].To {
			return ""
		}
		nodes = append(nodes, fmt.Sprint(m.To))
	}
	if len(nodes) > mostHops {
		nodes = slices.Replace(nodes, mostHops/2, len(nodes)-mostHops/2, "…")
	}
	return strings.Join(nodes, "→")
}

// tellWaits takes one wait, or timers of one node that each set the next.
func tellWaits(waits []reports.Wait, length time.Duration) Story {
	first, last := waits[0], waits[len(waits)-1]
	switch first.For {
	case reports.WaitStart:
		return Story{fmt.Sprintf("Node %d took %s to start", first.Node, Millis(length)), []Event{{Millis(last.To), "Its protocol started."}}}
	case reports.WaitBreak:
		return Story{
			fmt.Sprintf("Node %d took %s to learn of a broken link", first.Node, Millis(length)),
			[]Event{{Millis(last.To), "Its transport reported that a connection had ended, or could not be made."}},
		}
	}
	fired := "The timer fired."
	if len(waits) > 1 {
		fired = fmt.Sprintf("The last of %d timers fired, each of which was set when the one before it fired.", len(waits))
	}
	return Story{fmt.Sprintf("Node %d waited %s for its protocol's timers", first.Node, Millis(length)), []Event{
		{Millis(first.From), fmt.Sprintf("The protocol set a timer of %s.", Millis(first.To-first.Late-first.From))},
		{Millis(last.To), fired},
	}}
}

func tellMessage(t *reports.Trace, m reports.Message) Story {
	type event struct {
		at   time.Duration
		text string
	}
	var events []event
	tell := func(at time.Duration, format string, args ...any) {
		events = append(events, event{at, fmt.Sprintf(format, args...)})
	}
	r := cmp.Or(m.Route, &reports.Route{})
	if !backend.Backend(t.Network).HasPackets() {
		tell(m.Sent, "Node %d sent the message.", m.From)
	} else if r.RoundTrip > 0 {
		tell(m.Sent, "Node %d sent the message. Its round-trip estimate was %s, with a variation of %s.", m.From, Millis(r.RoundTrip), Millis(r.Variation))
	} else {
		tell(m.Sent, "Node %d sent the message. Its transport gave no round-trip estimate, since it had no connection.", m.From)
	}
	if len(r.Stalls) > 0 {
		tell(r.Stalls[0].From, "The transport kept the message back while it waited to send earlier data again, which it did %s, first at %s.",
			summary.Plural(len(r.Stalls), "time"), Millis(r.Stalls[0].To))
	}
	for i, p := range r.Packets {
		switch {
		case i > 0:
			tell(p.Sent, "The data was sent again after %s, in %s.", Millis(p.Sent-r.Packets[i-1].Sent), p.Name)
		case r.Ahead:
			tell(p.Sent, "Data that comes before the message's end on its stream left in %s.", p.Name)
		default:
			tell(p.Sent, "The message left in %s.", p.Name)
		}
		if p.Dropped != "" && p.Ended != nil {
			tell(*p.Ended, "%s dropped that packet%s.", dropper(p), atHop(" at ", p.DroppedAt))
		}
	}
	if len(r.Packets) > 0 {
		last := r.Packets[len(r.Packets)-1]
		if last.Ended != nil {
			tell(*last.Ended, "That packet arrived, after %s in queues and %s on the link.%s", Millis(last.Queued), Millis(last.Delay), longestWait(last))
		}
		// These may have delayed it too, by costing an acknowledgement or shrinking a window.
		others := slices.DeleteFunc(slices.Clone(t.Drops), func(p reports.Packet) bool {
			between := p.From == m.From && p.To == m.To || p.From == m.To && p.To == m.From
			told := slices.ContainsFunc(r.Packets, func(own reports.Packet) bool { return own.Name == p.Name && own.Sent == p.Sent })
			return !between || told || p.Sent < m.Sent || p.Sent >= last.Sent
		})
		if len(others) > 0 {
			tell(others[0].Sent, "The two nodes lost %s while the message waited. The first: %s", summary.Plural(len(others), "other packet"), Drop(others[0]))
		}
	}
	tell(*m.Received, "Node %d received the message.", m.To)
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })

	var spent []string
	for p, length := range ledgerOf(t, m).rounded() {
		if length > 0 {
			spent = append(spent, partNames[p]+" "+Millis(length))
		}
	}
	story := Story{Title: fmt.Sprintf("%s took %s", Hop(m), Millis(Flight(m)))}
	if len(spent) > 0 {
		story.Title += " (" + strings.Join(spent, ", ") + ")"
	}
	for _, e := range events {
		story.Events = append(story.Events, Event{Millis(e.at), e.text})
	}
	return story
}

func longestWait(p reports.Packet) string {
	if p.QueuedAt == "" {
		return ""
	}
	return " It waited longest at " + hop(p.QueuedAt) + "."
}

// tellDrops is for a trial without a path, where no drop is known to have mattered.
func tellDrops(drops []reports.Packet) Story {
	story := Story{Title: "The first packets that were dropped"}
	for _, p := range drops[:min(len(drops), mostDrops)] {
		story.Events = append(story.Events, Event{Millis(p.Sent), Drop(p)})
	}
	return story
}

// describeLosses counts the whole trial's drops by cause, and the messages that never arrived.
func describeLosses(t *reports.Trace) (lines []string) {
	var causes []string
	for _, by := range []struct {
		name   string
		causes []string
	}{
		{"the loss model", []string{reports.DropLoss}}, {"queues", []string{reports.DropQueue, reports.DropAQM}},
		{"faults", []string{reports.DropFault, reports.DropFaultLoss}}, {"the host", []string{reports.DropHost}},
	} {
		if n := len(slices.DeleteFunc(slices.Clone(t.Drops), func(p reports.Packet) bool { return !slices.Contains(by.causes, p.Dropped) })); n > 0 {
			causes = append(causes, fmt.Sprintf("%d by %s", n, by.name))
		}
	}
	if len(causes) > 0 {
		lines = append(lines, fmt.Sprintf("The trace holds %s: %s.", summary.Plural(len(t.Drops), "dropped packet"), strings.Join(causes, ", ")))
	}
	if t.DropsTruncated {
		lines = append(lines, "The trial had more packets or drops than a trace holds, so later drops are missing.")
	}
	stuck := slices.DeleteFunc(slices.Clone(t.Messages), func(m reports.Message) bool { return m.Received != nil || m.Background })
	if len(stuck) > 0 && !t.Truncated {
		lines = append(lines, fmt.Sprintf("%s never arrived. The first was %s, sent at %s.", summary.Plural(len(stuck), "message"), Hop(stuck[0]), Millis(stuck[0].Sent)))
	}
	return lines
}

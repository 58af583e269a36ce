// Package explanation says where the time of a traced trial went. `lossybench explain`
// and the HTML report both show what it finds.
package explanation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

// An Explanation is text for people.
type Explanation struct {
	// Overview describes the critical path and the drops.
	Overview []string
	// Stories tell of the slow steps, in order of time.
	Stories []Story
	// Divided says what Parts divide. The last part is their total. Both may be empty.
	Divided string
	Parts   []Part
	// Caveats say what the trace cannot tell.
	Caveats []string
}

// A Story is what happened to one message, or during one wait.
type Story struct {
	Title  string
	Events []Event
}

// An Event is one line of a [Story].
type Event struct{ At, Text string }

// A Part is a share of a latency.
type Part struct{ Name, Time, Share string }

// Of explains a trace.
func Of(t *reports.Trace) Explanation {
	var e Explanation
	var account *ledger
	routed := slices.DeleteFunc(slices.Clone(t.Messages), func(m reports.Message) bool { return m.Route == nil || m.Received == nil })
	switch {
	case t.Path != nil:
		account = newLedger(t, t.Path.From, t.Path.To)
		account.path()
		e.Divided = "The latency"
		e.tellPath(t)
		if t.Path.Inferred {
			e.Caveats = append(e.Caveats, "The checker does not say where its latency begins and ends. The path is that of an observation which came exactly one latency after the start or the last fault.")
		}
	case len(routed) > 0:
		slowest := slices.MaxFunc(routed, func(a, b reports.Message) int { return cmp.Compare(Flight(a), Flight(b)) })
		account = ledgerOf(t, slowest)
		e.Divided = fmt.Sprintf("The time of the slowest message (%s, sent at %s)", Hop(slowest), Millis(slowest.Sent))
		e.Overview = append(e.Overview, "The trace shows no single chain of messages that set this trial's result, as is usual for a load or a failed trial. Its slowest messages follow.")
		for _, m := range routed {
			if isSlow(t, m) || m == slowest {
				e.Stories = append(e.Stories, tellMessage(t, m))
			}
		}
	case len(t.Messages) == 0:
		e.Caveats = append(e.Caveats, "The trace holds no messages, as when a workload opens its own sockets, so no time can be attributed.")
	default:
		path := critical(t)
		slices.SortStableFunc(path, func(a, b reports.Message) int { return cmp.Compare(Flight(b), Flight(a)) })
		if len(path) > 0 {
			e.Stories = append(e.Stories, Story{Title: fmt.Sprintf("%s, sent at %s, took %s, the longest on the critical path", Hop(path[0]), Millis(path[0].Sent), Millis(Flight(path[0])))})
		}
		e.Caveats = append(e.Caveats, "The trace does not say how any message travelled, so no time can be attributed.")
	}
	if t.Path == nil && len(t.Drops) > 0 {
		e.Stories = append(e.Stories, tellDrops(t.Drops))
	}
	e.Overview = append(e.Overview, describeLosses(t)...)
	if account != nil {
		e.Parts = account.division()
		for _, reason := range slices.Sorted(maps.Keys(account.reasons)) {
			if length := account.reasons[reason]; length >= time.Microsecond/2 {
				e.Caveats = append(e.Caveats, fmt.Sprintf("For %s, which are not attributed, %s.", Millis(length), reason))
			}
		}
	}
	if t.Truncated {
		e.Caveats = append(e.Caveats, "A node had more messages than a trace holds, so later ones are missing or seem never to arrive.")
	}
	return e
}

// String lays the explanation out for a terminal.
func (e Explanation) String() string {
	var text strings.Builder
	for _, line := range e.Overview {
		fmt.Fprintln(&text, line)
	}
	for _, story := range e.Stories {
		fmt.Fprintf(&text, "\n%s\n", story.Title)
		for _, event := range story.Events {
			fmt.Fprintf(&text, "%14s  %s\n", event.At, event.Text)
		}
	}
	if len(e.Caveats) > 0 {
		fmt.Fprintf(&text, "\n%s\n", strings.Join(e.Caveats, "\n"))
	}
	if e.Divided != "" {
		fmt.Fprintf(&text, "\n%s, divided:\n", e.Divided)
	}
	for _, p := range e.Parts {
		fmt.Fprintf(&text, "  %-16s%14s%8s\n", p.Name, p.Time, p.Share)
	}
	return text.String()
}

// Drop says what dropped a packet, as a sentence.
func Drop(p reports.Packet) string {
	if p.DroppedAt != "" {
		return fmt.Sprintf("%s dropped %s at %s, on its way from %d to %d.", dropper(p), p.Name, hop(p.DroppedAt), p.From, p.To)
	}
	return fmt.Sprintf("%s dropped %s on the link %d→%d.", dropper(p), p.Name, p.From, p.To)
}

// hop describes what a packet names as the place of its drop or its wait.
func hop(name string) string {
	switch from, to, _ := strings.Cut(name, ">"); {
	case to == reports.AnyNode:
		return "the uplink of node " + from
	case from == reports.AnyNode:
		return "the downlink of node " + to
	}
	return "the edge " + name
}

// atHop is empty if the place is the packet's own link.
func atHop(preposition, name string) string {
	if name == "" {
		return ""
	}
	return preposition + hop(name)
}

func dropper(p reports.Packet) string {
	by := map[string]string{
		reports.DropLoss:      "The loss model",
		reports.DropFaultLoss: "The loss model, as a fault had set it,",
		reports.DropQueue:     "The full queue of a rate limit",
		reports.DropAQM:       "CoDel",
		reports.DropFault:     "A fault (a cut, a partition or a dead receiver)",
		reports.DropHost:      "The host",
	}
	if p.Dropped == reports.DropFault && p.DroppedAt != "" {
		return "A fault (a cut or a dead router)"
	}
	return cmp.Or(by[p.Dropped], "The network")
}

func critical(t *reports.Trace) []reports.Message {
	return slices.DeleteFunc(slices.Clone(t.Messages), func(m reports.Message) bool { return !m.Critical || m.Received == nil })
}

func ledgerOf(t *reports.Trace, m reports.Message) *ledger {
	l := newLedger(t, m.Sent, *m.Received)
	l.message(m)
	return l
}

// Flight is zero for a message that never arrived.
func Flight(m reports.Message) time.Duration {
	if m.Received == nil {
		return 0
	}
	return *m.Received - m.Sent
}

// Hop names a message, as in "vote 1→2".
func Hop(m reports.Message) string { return fmt.Sprintf("%s %d→%d", m.Type, m.From, m.To) }

// Millis writes a time to the microsecond.
func Millis(d time.Duration) string {
	return fmt.Sprintf("%.3f ms", float64(d.Round(time.Microsecond))/float64(time.Millisecond))
}

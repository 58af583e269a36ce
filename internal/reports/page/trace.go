package page

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/explanation"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

const (
	mostTraces = 8
	// slowHops is how many of the critical path's messages are listed.
	slowHops = 3
	// closeUpShare is the part of a trial below which a stretch is also drawn enlarged.
	closeUpShare = 0.4
	mostCloseUps = 3
	// silenceShare is the part of a trial without a message that ends a burst.
	silenceShare = 0.1
	// steadyShare is the part of all messages from which a type is the load itself.
	steadyShare = 0.1
)

// A tracedTrial is one trace on the page.
type tracedTrial struct {
	Title string
	// Notes say what the critical path is.
	Notes       []string
	Diagrams    []diagram
	Explanation explanation.Explanation
}

// tracedTrials draws the slowest traced trial of some cells.
func tracedTrials(s *summary.Summary, traces []reports.Trace) []tracedTrial {
	type candidate struct {
		trace *reports.Trace
		trial *reports.Trial
		cell  *summary.Cell
	}
	byCell := map[string]map[int]*reports.Trace{}
	for i, t := range traces {
		key := t.Key()
		if byCell[key] == nil {
			byCell[key] = map[int]*reports.Trace{}
		}
		byCell[key][t.Number] = &traces[i]
	}
	var slowest []candidate
	for _, c := range s.Cells {
		traced := byCell[c.Key()]
		if trials := where(c.Trials, func(t *reports.Trial) bool { return traced[t.Number] != nil }); len(trials) > 0 {
			t := slices.MaxFunc(trials, explanation.Slower)
			slowest = append(slowest, candidate{traced[t.Number], t, c})
		}
	}
	var all []tracedTrial
	for _, c := range spread(slowest, mostTraces, func(c candidate) string { return c.cell.Workload }) {
		outcome := string(c.trial.Status)
		if c.trial.Latency != nil {
			outcome = "latency " + duration(*c.trial.Latency)
		}
		all = append(all, traced(fmt.Sprintf("%s, trial %d: %s", cellName(s, c.cell.Cell), c.trial.Number, outcome), *c.trace))
	}
	return all
}

func traced(title string, t reports.Trace) tracedTrial {
	whole := span(t)
	shown := tracedTrial{Title: title, Diagrams: []diagram{newDiagram(t, whole)}, Explanation: explanation.Of(&t)}
	path := where(t.Messages, func(m reports.Message) bool { return m.Critical && m.Received != nil })
	silence := time.Duration(silenceShare * float64(whole.length()))
	parts := bursts(t.Messages, silence)
	if len(parts) < 2 && len(path) > 0 {
		parts = []window{span(reports.Trace{Messages: path})}
	} else if len(parts) < 2 {
		parts = bursts(rare(t.Messages), silence)
	}
	parts = where(parts, func(w window) bool {
		return w.length() > 0 && float64(w.length()) < closeUpShare*float64(whole.length())
	})
	for _, part := range parts[max(len(parts)-mostCloseUps, 0):] {
		room := part.length() / 20
		closeUp := newDiagram(t, window{max(part.from-room, whole.from), part.to + room})
		closeUp.Heading = fmt.Sprintf("From %s, enlarged", duration(part.from))
		shown.Diagrams = append(shown.Diagrams, closeUp)
	}
	if t.Name == "" && len(path) > 0 { // an older release's trace, which has only its messages to show
		shown.Notes = append(shown.Notes, describePath(path))
	}
	shown.Notes = append(shown.Notes, shown.Explanation.Overview...)
	if t.Name != "" {
		shown.Notes = append(shown.Notes, "This trial's name is "+t.Name+".")
	}
	return shown
}

// bursts are the stretches in which protocol messages fly. Between them nodes
// wait for a timer or a fault, often for a hundred times as long.
func bursts(messages []reports.Message, silence time.Duration) []window {
	messages = where(messages, func(m reports.Message) bool { return !m.Background && m.Received != nil })
	slices.SortFunc(messages, func(a, b reports.Message) int { return cmp.Compare(a.Sent, b.Sent) })
	var all []window
	for _, m := range messages {
		if last := len(all) - 1; last >= 0 && m.Sent-all[last].to <= silence {
			all[last].to = max(all[last].to, *m.Received)
		} else {
			all = append(all, window{m.Sent, *m.Received})
		}
	}
	return all
}

// rare leaves out a load's steady traffic, which hides its set-up and view changes.
func rare(messages []reports.Message) []reports.Message {
	kinds := groupBy(messages, func(m reports.Message) string { return m.Type })
	return slices.Concat(where(kinds, func(kind []reports.Message) bool {
		return float64(len(kind)) < steadyShare*float64(len(messages))
	})...)
}

func describePath(path []reports.Message) string {
	covered := span(reports.Trace{Messages: path})
	slices.SortStableFunc(path, func(a, b reports.Message) int { return cmp.Compare(explanation.Flight(b), explanation.Flight(a)) })
	text := fmt.Sprintf("The critical path has %s, and covers the %s from %s. Slowest",
		summary.Plural(len(path), "message"), duration(covered.length()), duration(covered.from))
	for i, m := range path[:min(slowHops, len(path))] {
		text += fmt.Sprintf("%c %s took %s", ":;"[min(i, 1)], explanation.Hop(m), duration(explanation.Flight(m)))
	}
	return text + "."
}

// A window is a part of a trial's time.
type window struct{ from, to time.Duration }

func (w window) length() time.Duration { return w.to - w.from }

func (w window) holds(at time.Duration) bool { return w.from <= at && at <= w.to }

// span runs from a trace's first event to its last.
func span(t reports.Trace) window {
	var times []time.Duration
	for _, m := range t.Messages {
		times = append(times, m.Sent, m.Sent+explanation.Flight(m))
	}
	for _, mark := range t.Marks {
		times = append(times, mark.At)
	}
	for _, drop := range t.Drops {
		times = append(times, drop.Sent)
	}
	for _, fault := range t.Faults {
		times = append(times, fault.At)
	}
	if len(times) == 0 {
		return window{}
	}
	return window{slices.Min(times), slices.Max(times)}
}

func duration(d time.Duration) string {
	if d < 0 {
		return "-" + duration(-d)
	}
	return summary.Seconds.Format(d.Seconds())
}

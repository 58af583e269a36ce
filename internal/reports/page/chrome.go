package page

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/explanation"
)

// A chromeEvent is one event of the Trace Event Format. Times are in microseconds.
type chromeEvent struct {
	Name     string     `json:"name"`
	Category string     `json:"cat,omitempty"`
	Phase    string     `json:"ph"`
	Time     float64    `json:"ts"`
	Duration *float64   `json:"dur,omitempty"`
	Process  int        `json:"pid"`
	Thread   int        `json:"tid"`
	Scope    string     `json:"s,omitempty"`
	Flow     int        `json:"bind_id,omitempty"`
	FlowOut  bool       `json:"flow_out,omitempty"`
	FlowIn   bool       `json:"flow_in,omitempty"`
	Args     chromeArgs `json:"args,omitzero"`
}

type chromeArgs struct {
	Name   string `json:"name,omitempty"`
	From   int    `json:"from,omitempty"`
	To     int    `json:"to,omitempty"`
	Bytes  int    `json:"bytes,omitempty"`
	Flight string `json:"flight,omitempty"`
}

// chromeTrace makes each node a track and each message an arrow. Two more tracks
// hold the critical path and the faults.
func chromeTrace(title string, t reports.Trace) ([]byte, error) {
	// Perfetto drops what happens before zero, and nodes that do not initiate start early.
	origin := min(0, span(t).from)
	micros := func(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
	var events []chromeEvent
	add := func(e chromeEvent, thread int, at time.Duration) {
		e.Process, e.Thread, e.Time = 1, thread, micros(at-origin)
		events = append(events, e)
	}
	name := func(kind string, thread int, text string) {
		add(chromeEvent{Name: kind, Phase: "M", Args: chromeArgs{Name: text}}, thread, origin)
	}
	critical, faults := t.Processes+1, t.Processes+2
	name("process_name", 1, title)
	for node := 1; node <= t.Processes; node++ {
		name("thread_name", node, fmt.Sprintf("node %0*d", len(fmt.Sprint(t.Processes)), node)) // tracks sort by name
	}
	name("thread_name", critical, "critical path")
	name("thread_name", faults, "faults")

	for i, m := range t.Messages {
		e := chromeEvent{Category: "message", Phase: "X", Duration: new(0.0), Args: chromeArgs{From: m.From, To: m.To, Bytes: m.Bytes}}
		if m.Background {
			e.Category = "background"
		}
		if m.Received == nil {
			e.Name, e.Args.Flight = "send "+m.Type, "never arrived"
			add(e, m.From, m.Sent)
			continue
		}
		e.Args.Flight = explanation.Flight(m).String()
		send, receive := e, e
		send.Name, send.Flow, send.FlowOut = "send "+m.Type, i+1, true
		receive.Name, receive.Flow, receive.FlowIn = "receive "+m.Type, i+1, true
		add(send, m.From, m.Sent)
		add(receive, m.To, *m.Received)
		if m.Critical {
			e.Name, e.Category, e.Duration = explanation.Hop(m), "critical", new(micros(explanation.Flight(m)))
			add(e, critical, m.Sent)
		}
	}
	for _, mark := range t.Marks {
		add(chromeEvent{Name: mark.Label, Category: "mark", Phase: "i", Scope: "t"}, mark.Node, mark.At)
	}
	for _, fault := range t.Faults {
		add(chromeEvent{Name: faultLabel(fault), Category: "fault", Phase: "i", Scope: "t", Args: chromeArgs{Name: fault.Text}}, faults, fault.At)
	}
	slices.SortStableFunc(events, func(a, b chromeEvent) int { return cmp.Compare(a.Time, b.Time) })
	return json.Marshal(struct {
		Events []chromeEvent `json:"traceEvents"`
	}{events})
}

package page

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

const ms = time.Millisecond

// stalled is a trial in which the second hop waits for a retransmission.
func stalled(number int) reports.Trace {
	return reports.Trace{
		Cell: fixture.Cell("ring", 3, "tcp"), Number: number, Processes: 3,
		Messages: []reports.Message{
			{From: 1, To: 2, Type: "election", Received: new(5 * ms), Critical: true},
			{From: 2, To: 3, Type: "election", Sent: 5 * ms, Received: new(215 * ms), Critical: true},
			{From: 3, To: 1, Type: "leader", Sent: 215 * ms},
		},
		Marks:  []reports.Mark{{Node: 3, At: 215 * ms, Label: "leader 3"}},
		Faults: []reports.Fault{{Text: "100ms crash 1", Action: "crash", At: 100 * ms, Nodes: []int{1}}},
	}
}

func TestPageDrawsTheSlowestTraceAndNamesItsStall(t *testing.T) {
	run := fixture.Run(fixture.Elections(fixture.Cell("ring", 3, "tcp"), 10, 215, 900))
	page := render(t, run, Options{Traces: []reports.Trace{stalled(0), stalled(1)}})
	wantText(t, page, "ring, trial 1: latency 215ms", "Slowest: election 2→3 took 210ms", "crash 1", "leader 3", "never arrived")
	if n := strings.Count(page, `class="diagram"`); n != 1 {
		t.Errorf("the page has %d diagrams, want 1", n)
	}
}

func TestArrowsRunFromSenderToReceiver(t *testing.T) {
	d := newDiagram(stalled(0), window{0, 233 * ms}) // four units a millisecond
	if len(d.Lanes) != 3 || d.Lanes[1].Y != 76 || d.Lanes[2].Y != 104 {
		t.Fatalf("lanes are %+v", d.Lanes)
	}
	if len(d.Critical) != 2 || !strings.HasPrefix(d.Critical[1].Path, "M64 76L904 104") {
		t.Errorf("the critical path is %+v, want its second hop from lane 2 at 5 ms to lane 3 at 215 ms", d.Critical)
	}
	if d.Faults[0].X != 444 {
		t.Errorf("the fault at 100 ms is at %v", d.Faults[0].X)
	}
}

func TestCrowdedDiagramKeepsTheSlowestAndSaysSo(t *testing.T) {
	trace := reports.Trace{Processes: 2}
	for i := range time.Duration(10_000) {
		trace.Messages = append(trace.Messages, reports.Message{From: 1, To: 2, Type: "data", Sent: i, Received: new(i + 1)})
	}
	trace.Messages[7].Received = new(time.Second)
	d := newDiagram(trace, span(trace))
	if !strings.Contains(d.Caption, "400 of 10000 data") || !strings.Contains(d.Kinds[0].Path, "L976 76") {
		t.Errorf("the slowest message is not drawn, or the caption is %q", d.Caption)
	}
}

func TestChromeTracePairsEachArrow(t *testing.T) {
	content, err := chromeTrace("title", stalled(0))
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		TraceEvents []struct {
			Name, Cat string
			Ts, Dur   float64
			Tid       int
			Flow      int  `json:"bind_id"`
			Out       bool `json:"flow_out"`
			In        bool `json:"flow_in"`
		}
	}
	if err := json.Unmarshal(content, &file); err != nil {
		t.Fatal(err)
	}
	type end struct {
		node   int
		micros float64
	}
	sent, arrows := map[int]end{}, map[end]end{}
	var critical, fault float64
	for _, e := range file.TraceEvents {
		switch {
		case e.Out:
			sent[e.Flow] = end{e.Tid, e.Ts}
		case e.In:
			arrows[sent[e.Flow]] = end{e.Tid, e.Ts}
		case e.Cat == "critical":
			critical += e.Dur
		case e.Cat == "fault":
			fault = e.Ts
		}
	}
	if len(sent) != 2 || arrows[end{1, 0}] != (end{2, 5000}) || arrows[end{2, 5000}] != (end{3, 215000}) {
		t.Errorf("arrows are %v, of %d begun", arrows, len(sent))
	}
	if critical != 215000 || fault != 100000 {
		t.Errorf("the critical path lasts %v µs and the fault is at %v", critical, fault)
	}
}

func TestBurstsBetweenTimeoutsAreEnlarged(t *testing.T) {
	trace := reports.Trace{Processes: 2, Messages: []reports.Message{
		{From: 1, To: 2, Type: "election", Received: new(5 * ms)},
		{From: 2, To: 1, Type: "heartbeat", Background: true, Sent: 400 * ms, Received: new(405 * ms)},
		{From: 1, To: 2, Type: "election", Sent: 900 * ms, Received: new(905 * ms), Critical: true},
		{From: 2, To: 1, Type: "leader", Sent: 905 * ms, Received: new(910 * ms), Critical: true},
	}}
	shown := traced("title", trace)
	if len(shown.Diagrams) != 3 || shown.Diagrams[2].Heading != "From 900ms, enlarged" || len(shown.Diagrams[2].Critical) != 2 {
		t.Errorf("want the whole trial and its two bursts, and got %+v", shown.Diagrams)
	}
	wantText(t, shown.Notes[0], "covers the 10.0ms from 900ms")
}

func TestAViewChangeUnderLoadIsEnlarged(t *testing.T) {
	trace := reports.Trace{Processes: 2, Messages: []reports.Message{{From: 2, To: 1, Type: "install", Sent: 700 * ms, Received: new(705 * ms)}}}
	for at := time.Duration(0); at < time.Second; at += 10 * ms {
		trace.Messages = append(trace.Messages, reports.Message{From: 1, To: 2, Type: "data", Sent: at, Received: new(at + 5*ms)})
	}
	if shown := traced("title", trace).Diagrams; len(shown) != 2 || shown[1].Heading != "From 700ms, enlarged" {
		t.Errorf("want the whole trial and its view change, and got %d diagrams", len(shown))
	}
}

package explanation

import (
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

const ms = time.Millisecond

// lossyHop is a timer of 30 ms and then one message, on a real host, whose first packet is lost.
func lossyHop() *reports.Trace {
	return &reports.Trace{
		Cell: reports.Cell{Network: "kernel"},
		Path: &reports.Path{To: 300 * ms, Waits: []reports.Wait{{Node: 1, For: reports.WaitTimer, From: 8 * ms, To: 40 * ms, Late: 2 * ms}}},
		Messages: []reports.Message{{
			From: 1, To: 2, Type: "vote", Sent: 40 * ms, Received: new(300 * ms), Critical: true,
			Route: &reports.Route{RoundTrip: 41 * ms, Held: 3 * ms, Packets: []reports.Packet{
				{Name: "first", Sent: 44 * ms, Ended: new(44 * ms), Dropped: reports.DropQueue},
				{Name: "second", Sent: 244 * ms, Queued: 16 * ms, Delay: 20 * ms, Ended: new(281 * ms)},
			}},
		}},
	}
}

func TestEachInstantGoesToOnePart(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*reports.Trace)
		// want is in the order of the parts.
		want [parts]time.Duration
		says string
	}{
		"as it is": {func(*reports.Trace) {}, [parts]time.Duration{20, 200, 16, 30, 23, 11}, "The full queue of a rate limit dropped that packet"},
		"from a fault": {func(t *reports.Trace) {
			t.Path.From, t.Faults = 100*ms, []reports.Fault{{Action: "heal", At: 100 * ms}}
		}, [parts]time.Duration{20, 144, 16, 0, 20, 0}, "counts from the last fault"},
		"paused receiver": {func(t *reports.Trace) {
			t.Faults = []reports.Fault{{Action: "pause", At: 50 * ms, Nodes: []int{2}}, {Action: "resume", At: 299 * ms, Nodes: []int{2}}}
		}, [parts]time.Duration{20, 200, 16, 30, 4, 30}, wasPaused},
		"not dropped": {func(t *reports.Trace) { t.Messages[0].Route.Packets[0].Dropped = "" }, [parts]time.Duration{20, 0, 16, 30, 23, 211}, notDropped},
		"no packets":  {func(t *reports.Trace) { t.Messages[0].Route = &reports.Route{LinkDelay: 20 * ms} }, [parts]time.Duration{20, 0, 0, 30, 2, 248}, noPackets},
		"stalled": {func(t *reports.Trace) {
			t.Messages[0].Route.Stalls = []reports.Wait{{From: 40 * ms, To: 42 * ms}}
		}, [parts]time.Duration{20, 202, 16, 30, 23, 9}, "kept the message back"},
	} {
		trace := lossyHop()
		c.change(trace)
		e := Of(trace)
		for p, want := range c.want {
			if got := e.Parts[p].Time; got != Millis(want*ms) {
				t.Errorf("%s: %s is %s, want %d ms", name, partNames[p], got, want)
			}
		}
		if !strings.Contains(e.String(), c.says) {
			t.Errorf("%s: want %q in:\n%s", name, c.says, e)
		}
	}
}

func TestRoundedPartsStillAddUp(t *testing.T) {
	var sum time.Duration
	for _, part := range (&ledger{spent: [parts]time.Duration{1400, 1400, 1400, 1400, 1400}}).rounded() {
		sum += part
	}
	if sum != 7*time.Microsecond {
		t.Errorf("five parts of 1.4 µs add up to %s", sum)
	}
}

package trial

import (
	"cmp"
	"slices"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/reports"
)

// trace joins departures to arrivals, and follows causes back from the
// observation that ended the trial.
func (c *loop) trace(log eventloop.Log) *reports.Trace {
	trace := &reports.Trace{Processes: c.spec.Plan.Processes, Faults: c.faults, Marks: c.marks, Truncated: log.Truncated}
	for i := range trace.Marks {
		trace.Marks[i].At -= c.started
	}
	slices.SortFunc(log.Departures, func(a, b eventloop.Departure) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.ID, b.ID))
	})
	index := make(map[eventloop.MessageID]int, len(log.Departures))
	for i, d := range log.Departures {
		index[d.ID] = i
		messageType := c.spec.Workload.Messages[d.Kind]
		trace.Messages = append(trace.Messages, reports.TraceMessage{
			From: int(d.From), To: int(d.To), Type: cmp.Or(d.TypeName, messageType.Name), Background: messageType.Background,
			Bytes: d.Bytes, Sent: d.At - c.started,
		})
	}
	for _, arrival := range log.Arrivals {
		if i, ok := index[arrival.ID]; ok {
			trace.Messages[i].Received = new(arrival.At - c.started)
		}
	}
	for i, ok := index[c.ending]; ok; i, ok = index[log.Departures[i].Cause] {
		trace.Messages[i].Critical = true
	}
	return trace
}

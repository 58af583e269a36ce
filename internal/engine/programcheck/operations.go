package programcheck

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

const maxOperations = 5_000_000

// operations are those of all programs. They count as one client's, since
// lossybench cannot tell which server each client depends on.
type operations struct {
	meter meter.Meter[node.ID]
	kinds map[string]*kind
	// lastSuccessDue is the latest start of an operation that succeeded.
	firstDue, lastSuccessDue, lastReturn time.Duration
	arrivals                             map[node.ID]*arrivals
}

// A kind is the operations of one name.
type kind struct {
	latencies meter.Latencies
	failed    int64
}

func (o *operations) addOperation(m *member, e program.Event) error {
	if o.meter.Ended() == maxOperations && !o.meter.CountOnly {
		return fmt.Errorf("took the trial past the limit of %d operations: shorten the trial, or report a sample", maxOperations)
	}
	if o.kinds[e.Text] == nil {
		if len(o.kinds) == maxNames {
			return fmt.Errorf("reported more than the limit of %d different operations", maxNames)
		}
		o.kinds[e.Text] = &kind{}
	}
	took := time.Duration(e.Value)
	due := e.At - took
	if o.meter.Ended() == 0 || due < o.firstDue {
		o.firstDue = due
	}
	o.meter.Add(meter.Operation{Due: due, Returned: e.At, Failed: e.Failed})
	o.lastReturn = max(o.lastReturn, e.At)
	if e.Failed {
		o.kinds[e.Text].failed++
	} else {
		o.kinds[e.Text].latencies.Add(took, 1)
		o.lastSuccessDue = max(o.lastSuccessDue, due)
	}
	if !e.Timed && !o.meter.CountOnly {
		if o.arrivals[m.id] == nil {
			o.arrivals[m.id] = &arrivals{}
		}
		o.arrivals[m.id].add(e.At, took, m.readyAt)
	}
	return nil
}

// measureOperations pools all operations. If there are several kinds, each also gets its median in extra.
func (c *checker) measureOperations(extra map[string]float64) (node.Outcome, error) {
	for name, k := range c.kinds {
		median := k.latencies.Store(&reports.Load{Undelivered: k.failed})
		if median != nil && len(c.kinds) > 1 {
			extra[name+"_latency_ns"] = float64(*median)
		}
	}
	start := c.firstDue
	for _, id := range slices.Sorted(maps.Keys(c.arrivals)) {
		if c.eras.Faulted() && c.arrivals[id].mostlyLate() {
			return node.Outcome{}, fmt.Errorf("node %d (%s) reported its operations in bursts without at_ns, so an outage cannot be told "+
				"from a full buffer: flush each line, or give each event an at_ns", id, c.member(id).role.Name)
		}
		start = min(start, c.arrivals[id].start())
	}
	started := c.trial.Started()
	start = max(start, started)
	end := max(c.loadEnd(start), start)
	return c.meter.Outcome(meter.Load[node.ID]{
		Origin: started, Start: start, End: end, Clients: []meter.Client[node.ID]{{Until: end}}, Eras: c.eras,
	}), nil
}

// loadEnd is the end of the last operation, since a client may idle before it exits. But if
// a fault struck a running load, and nothing succeeded after it, the clients were stuck.
func (c *checker) loadEnd(start time.Duration) time.Duration {
	const idlePeriods = 10
	idleFrom := c.lastReturn + idlePeriods*(c.lastReturn-start)/time.Duration(c.meter.Ended())
	for _, fault := range c.eras.Begun() {
		if fault.From > c.lastSuccessDue && fault.From <= idleFrom {
			return max(c.endedAt, c.lastReturn)
		}
	}
	return c.lastReturn
}

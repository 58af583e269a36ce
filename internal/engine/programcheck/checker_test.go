package programcheck_test

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

const (
	ms = time.Millisecond
	// epoch keeps the nodes' clock apart from the trial's.
	epoch  = time.Hour
	client = 4
)

// A replay is a driver whose programs do what a list says.
type replay struct {
	now    time.Duration
	events []eventloop.Observation
	// starts holds the times at which the checker told the client to start.
	starts []time.Duration
	// impaired holds those at which loss was started.
	impaired []time.Duration
}

func (r *replay) add(id node.ID, at time.Duration, e program.Event) *replay {
	e.At = epoch + at
	o := eventloop.Observation{Observation: e.Observation()}
	o.Node = id
	r.events = append(r.events, o)
	return r
}

func (r *replay) sort() {
	slices.SortStableFunc(r.events, func(a, b eventloop.Observation) int { return int(a.At - b.At) })
}

func (r *replay) Next(_ context.Context, until time.Duration) ([]eventloop.Observation, error) {
	if len(r.events) == 0 || r.events[0].At > until {
		r.now = until
		return nil, nil
	}
	next := r.events[:1]
	r.now, r.events = next[0].At, r.events[1:]
	return next, nil
}

func (r *replay) Input(to node.ID, data []byte) {
	if to == client && program.Order(data[0]) == program.Start {
		r.starts = append(r.starts, r.now-epoch)
	}
}

func (r *replay) Impair() { r.impaired = append(r.impaired, r.now-epoch) }

func (r *replay) Now() time.Duration                                           { return r.now }
func (*replay) SetUp(context.Context) error                                    { return nil }
func (*replay) Start(_ context.Context, _, _ []node.ID) (time.Duration, error) { return epoch, nil }
func (*replay) SnapshotCounters([]node.ID)                                     {}
func (*replay) Kill(node.ID, bool)                                             {}
func (*replay) Respawn(node.ID, int) error                                     { return nil }
func (*replay) Rejoin(node.ID)                                                 {}
func (*replay) Pause(node.ID)                                                  {}
func (*replay) Resume(node.ID)                                                 {}
func (*replay) Cut(_, _ node.ID, _ bool)                                       {}
func (*replay) SetGraph(_, _ *link.Graph)                                      {}
func (*replay) SetLink(_, _ node.ID, _ link.Model)                             {}
func (*replay) Stop(node.ID)                                                   {}
func (*replay) Skew(node.ID, time.Duration)                                    {}
func (*replay) Reset(_, _ node.ID, _ uint16)                                   {}
func (*replay) CutPort(_, _ node.ID, _ uint16, _ bool)                         {}
func (*replay) Settled()                                                       {}
func (*replay) Traffic() reports.Traffic                                       { return reports.Traffic{} }
func (*replay) Finish(context.Context) trial.FinalStats                        { return trial.FinalStats{} }
func (*replay) Undrained(context.Context, time.Duration, func(_, _ node.ID) bool) ([]node.ID, error) {
	return nil, nil
}

// newReplay has three servers, of which node 2 leads, and a client that runs from 1s to 10s.
func newReplay() *replay {
	r, ready := &replay{now: epoch}, program.Event{Kind: program.Ready}
	return r.add(1, 100*ms, ready).add(3, 200*ms, ready).add(2, 900*ms, ready).leads(2, 950*ms).
		add(client, time.Second, ready).add(client, 10*time.Second, program.Event{Kind: program.Exit})
}

func (r *replay) leads(id node.ID, at time.Duration) *replay {
	return r.add(id, at, program.Event{Kind: program.Holds, Text: "leader"})
}

// writes adds an operation that takes 10ms and ends at each 100ms of a span.
func (r *replay) writes(from, to time.Duration, failed bool) *replay {
	for at := from; at <= to; at += 100 * ms {
		r.add(client, at, program.Event{Kind: program.Operation, Text: "write", Value: float64(10 * ms), Failed: failed})
	}
	return r
}

func (r *replay) run(t *testing.T, faults ...string) trial.Report {
	t.Helper()
	keys := role.Figure{Metric: node.Metric{Name: "keys"}, Combine: role.Sum}
	layout := role.Layout{
		{Name: "server", Runtime: role.Program, Count: 3, Command: role.Command{Figures: []role.Figure{keys}}},
		{Name: "client", Runtime: role.Program, Count: 1, Command: role.Command{After: []string{"server"}, EndsTrial: true}},
	}
	spec, err := trial.NewSpec(node.Workload{}, node.Setup{}, layout)
	if err != nil {
		t.Fatal(err)
	}
	spec.Timeout = time.Minute
	for _, text := range faults {
		f, err := fault.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		spec.Faults = append(spec.Faults, f)
	}
	spec.Faults = fault.WithGroups(spec.Faults, layout.Members())
	r.sort()
	return trial.Run(t.Context(), r, spec)
}

func is(got *time.Duration, want time.Duration) bool { return got != nil && *got == want }

func TestAFailoverUnderLoad(t *testing.T) {
	r := newReplay().writes(1100*ms, 4*time.Second, false).writes(4100*ms, 5500*ms, true).leads(3, 5400*ms).writes(5600*ms, 9900*ms, false)
	got := r.run(t, "ready+3s crash leader")
	if got.Status != reports.StatusOK {
		t.Fatal(got.Error)
	}
	if !slices.Equal(r.starts, []time.Duration{900 * ms}) {
		t.Errorf("the client was started at %v", r.starts)
	}
	if f := got.Faults[0]; f.At != 4*time.Second || !slices.Equal(f.Nodes, []int{2}) {
		t.Errorf("the fault was %+v", f)
	}
	if !is(got.Failover, 1400*ms) || !is(got.DeliveryGap, 1600*ms) || !is(got.Latency, 10*ms) {
		t.Errorf("failover %v, gap %v, latency %v", got.Failover, got.DeliveryGap, got.Latency)
	}
	if want := (reports.Outage{Action: "crash", At: 4 * time.Second, Length: 1500 * ms}); got.Outages[0] != want {
		t.Errorf("the outage was %+v", got.Outages)
	}
	if got.Delivered != 74 || got.Undelivered != 15 || got.MaxLatency != nil || math.Abs(got.Throughput-74/8.81) > 1e-9 {
		t.Errorf("%d succeeded, %d failed, at %v a second", got.Delivered, got.Undelivered, got.Throughput)
	}
}

func TestServiceThatNeverReturns(t *testing.T) {
	got := newReplay().writes(1100*ms, 4*time.Second, false).run(t, "ready+3s crash leader")
	if got.Failover != nil || !is(got.DeliveryGap, 6*time.Second) || !got.Outages[0].Unrecovered {
		t.Errorf("failover %v, gap %v, outages %+v", got.Failover, got.DeliveryGap, got.Outages)
	}
}

func TestAClientThatIdlesBeforeItExitsHasNoOutage(t *testing.T) {
	for _, fault := range []string{"ready+1s pause 1 for 200ms", "ready+7s kill 1"} {
		got := newReplay().writes(1100*ms, 4*time.Second, false).run(t, fault)
		if got.Outages[0].Length != 0 || got.Outages[0].Unrecovered || !is(got.DeliveryGap, 100*ms) || math.Abs(got.Throughput-30/2.91) > 1e-9 {
			t.Errorf("%s: outages %+v, gap %v, throughput %g", fault, got.Outages, got.DeliveryGap, got.Throughput)
		}
	}
}

// buffered adds operations that take 1/32 s each, back to back from 1s, and are read some at a time.
func (r *replay) buffered(total, each int) *replay {
	const took = time.Second / 32
	for i := range total {
		read := min((i/each+1)*each, total)
		r.add(client, time.Second+time.Duration(read)*took, program.Event{Kind: program.Operation, Text: "write", Value: float64(took)})
	}
	return r
}

func TestBufferedEventsKeepTheirThroughput(t *testing.T) {
	for _, each := range []int{1, 8, 150, 200} {
		got := newReplay().buffered(200, each).run(t)
		if got.Throughput != 32 {
			t.Errorf("read %d at a time, 32 operations a second became %g", each, got.Throughput)
		}
	}
}

func TestHoldersAreCounted(t *testing.T) {
	got := newReplay().leads(3, 3*time.Second).run(t, "2s kill leader").Election
	if got.Leader != 3 || got.LeaderChanges != 1 || got.Leaderless != time.Second || got.TwoLeaders != 0 {
		t.Errorf("a successor gave %+v", got)
	}
	got = newReplay().leads(3, 3*time.Second).add(2, 5*time.Second, program.Event{Kind: program.Releases, Text: "leader"}).run(t).Election
	if got.LeaderChanges != 1 || got.Leaderless != 0 || got.TwoLeaders != 2*time.Second {
		t.Errorf("a rival gave %+v", got)
	}
}

func TestOutagesWithoutOperations(t *testing.T) {
	for _, c := range []struct {
		fault            string
		successor        time.Duration
		failover, outage time.Duration
		unrecovered      bool
	}{
		{fault: "2s kill leader", successor: 2500 * ms, failover: 500 * ms, outage: 500 * ms},
		{fault: "2s partition leader|rest for 5s", successor: 3 * time.Second, failover: time.Second, outage: time.Second},
		{fault: "2s pause leader for 200ms", outage: 200 * ms},
		{fault: "2s partition 1|rest"},
		{fault: "2s kill 1"},
		{fault: "2s kill server", outage: 8 * time.Second, unrecovered: true},
	} {
		r := newReplay()
		if c.successor > 0 {
			r.leads(3, c.successor)
		}
		got := r.run(t, c.fault)
		if got.Status != reports.StatusOK || got.Latency != nil || !is(got.RunTime, 9*time.Second) {
			t.Fatalf("%s: latency %v, run time %v, error %q", c.fault, got.Latency, got.RunTime, got.Error)
		}
		if (c.failover == 0) != (got.Failover == nil) || c.failover > 0 && *got.Failover != c.failover ||
			got.Outages[0].Length != c.outage || got.Outages[0].Unrecovered != c.unrecovered {
			t.Errorf("%s: failover %v, outages %+v", c.fault, got.Failover, got.Outages)
		}
	}
}

func TestFiguresOfSeveralNodesAreCombined(t *testing.T) {
	r := newReplay().writes(2*time.Second, 3*time.Second, false).add(client, 4*time.Second, program.Event{Kind: program.Operation, Text: "read", Value: float64(ms)})
	for i, id := range []node.ID{1, 1, 2} {
		for _, name := range []string{"keys", "rounds"} {
			r.add(id, 2*time.Second, program.Event{Kind: program.Metric, Text: name, Value: float64(i + 1)})
		}
	}
	got := r.run(t).Extra
	if got["keys"] != 5 || got["rounds"] != 2.5 || got["read_latency_ns"] != float64(ms) || got["write_latency_ns"] != float64(10*ms) {
		t.Errorf("got %v", got)
	}
}

func TestAGrowingBacklogIsSaturation(t *testing.T) {
	for _, growing := range []bool{false, true} {
		r := newReplay()
		for i := range time.Duration(200) {
			latency := 10*ms + i%7*ms
			if growing {
				latency += i * 5 * ms
			}
			r.add(client, time.Second+i*20*ms+latency, program.Event{Kind: program.Operation, Text: "write", Value: float64(latency)})
		}
		if got := r.run(t); got.Saturated != growing {
			t.Errorf("growing is %v, and saturated is %v", growing, got.Saturated)
		}
	}
}

func TestWhatFailsATrial(t *testing.T) {
	for want, got := range map[string]trial.Report{
		"node 1 (server) exited with status 3; its log ends:\noops": newReplay().add(1, 2*time.Second, program.Event{Kind: program.Exit, Value: 3, Text: "oops"}).run(t),
		"node 1 (server) exited before the trial ended":             newReplay().add(1, 2*time.Second, program.Event{Kind: program.Exit}).run(t),
		"node 2 (server) exited before it was ready":                newReplay().add(2, 500*ms, program.Event{Kind: program.Exit}).run(t),
		`ended before the fault "ready+20s kill 1"`:                 newReplay().run(t, "ready+20s kill 1"),
		"in bursts without at_ns":                                   newReplay().buffered(200, 50).run(t, "2s kill 1"),
		"no node was seen to hold the role":                         newReplay().run(t, "2s kill primary"),
		"killed every program that ends the trial":                  newReplay().run(t, "2s kill client"),
	} {
		if got.Status != reports.StatusError || !strings.Contains(got.Error, want) {
			t.Errorf("got %s, %q; want %q", got.Status, got.Error, want)
		}
	}
}

func (r *replay) WithTimers() []node.ID { return nil }

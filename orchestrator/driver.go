package orchestrator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/fabric"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/orchestrator/internal/supervisor"
)

// finishTimeout is how long no node answers before the rest count as hung.
const finishTimeout = 2 * time.Second

// A driver is one trial on a cluster. It implements [trial.Driver].
type driver struct {
	*Cluster
	// ctx is for the faults, whose interface carries none.
	ctx        context.Context
	spec       trial.Spec
	neighbours [][]node.ID
	// incarnations lists every process of the trial, dead ones too.
	incarnations []*member
	// disks is by id.
	disks    []eventloop.Disk
	observed []eventloop.Observation
	log      eventloop.Log
	// failure is an error met where none could be returned.
	failure  error
	prepared bool
	impaired bool
	// judged is the fabric's state at the end of the judged span.
	judged   fabric.Stats
	edges    []reports.Edge
	estimate *reports.RoundTripEstimate
	watch    *stallWatch
	// stalls are the times in which this process did not run, and suspended says that one spoils the trial.
	stalls    []time.Duration
	suspended bool
	waits     waitSampler
	draining  standstill
	// readyPrograms counts the programs that have become ready, and startUp is how long all took.
	readyPrograms int
	startUp       time.Duration
}

func newDriver(ctx context.Context, c *Cluster, spec trial.Spec) *driver {
	return &driver{Cluster: c, ctx: ctx, spec: spec, neighbours: trial.Neighbours(spec.Plan), disks: make([]eventloop.Disk, spec.Plan.Processes+1)}
}

func (d *driver) Now() time.Duration { return d.clock.Now() }

func (d *driver) SetUp(ctx context.Context) error {
	began := d.clock.Now()
	if err := d.connect(ctx, d.spec.Plan); err != nil {
		return err
	}
	if err := d.settle(ctx); err != nil {
		return err
	}
	d.estimate = d.worstEstimate()
	if d.judgesHost() {
		d.watch = watchStalls()
	}
	d.prepared = true
	d.setup += d.clock.Now() - began
	return nil
}

func (d *driver) Impair() {
	if !d.impaired {
		d.impaired = true
		d.fabric.Impair(d.spec.Setup.Seed)
	}
}

func (d *driver) Start(ctx context.Context, others, initiators []node.ID) (time.Duration, error) {
	if err := d.startNodes(ctx, others); err != nil {
		return 0, err
	}
	d.readCPU(d.everyone(), spanStart)
	d.waits.stalls, d.startUp = nil, 0
	if err := d.startNodes(ctx, initiators); err != nil {
		return 0, err
	}
	started := d.clock.Now()
	for _, id := range initiators {
		started = min(started, d.nodes[id].startedAt)
	}
	return started, nil
}

// settle takes connected nodes to the brink of the trial.
func (d *driver) settle(ctx context.Context) error {
	if d.onlyPrograms() {
		return d.prepare(ctx, d.everyone())
	}
	if !d.needsPriming() {
		connected := d.clock.Now()
		if err := d.prepare(ctx, d.everyone()); err != nil {
			return err
		}
		return d.awaitQuiet(ctx, connected)
	}
	if err := d.prime(ctx); err != nil {
		return err
	}
	// The estimates that prepare reads must include the last acknowledgements.
	if err := d.awaitQuiet(ctx, d.clock.Now()); err != nil {
		return err
	}
	return d.prepare(ctx, d.everyone())
}

func (d *driver) prepare(ctx context.Context, ids []node.ID) error {
	for _, id := range ids {
		m := d.nodes[id]
		m.counts, m.cpu = control.Counts{}, [2]*supervisor.CPUTimes{}
		d.incarnations = append(d.incarnations, m)
		if len(d.disks[id].Records) > 0 {
			m.Send(control.Frame{Type: control.TypeRestore, Body: d.disks[id].Records})
		}
		m.ask(control.Encode(control.TypePrepare, control.Prepare{
			Tag: d.tag, Workload: d.spec.Workload.Name, Setup: d.spec.Setup, Processes: d.spec.Plan.Processes,
			Neighbours: d.neighbours[id], Disk: d.disks[id], Trace: d.spec.Trace, Progress: d.spec.Live != nil,
		}))
	}
	return d.await(ctx, ids, "make their protocol")
}

func (d *driver) startNodes(ctx context.Context, ids []node.ID) error {
	d.askEach(ids, control.TypeStart)
	late, err := d.awaitUntil(ctx, ids, d.clock.Now()+d.spec.Timeout)
	if err == nil && len(late) > 0 {
		return trial.NotStarted(late, d.spec.Timeout)
	}
	return err
}

func (d *driver) askEach(ids []node.ID, command control.Type) {
	for _, id := range ids {
		d.nodes[id].ask(control.Frame{Type: command})
	}
}

// running keeps those of ids that can answer.
func (d *driver) running(ids []node.ID) []node.ID {
	return slices.DeleteFunc(slices.Clone(ids), func(id node.ID) bool { return d.nodes[id] == nil || d.nodes[id].paused })
}

func (d *driver) take(m *member, frame control.Frame) error {
	switch frame.Type {
	case control.TypeObservation:
		o, err := control.ParseObservation(frame.Body)
		o.Node, o.Incarnation = m.id, m.incarnation
		d.observed = append(d.observed, o)
		d.noteReadiness(o)
		return err
	case control.TypeSave:
		d.disks[m.id].State = frame.Body
		return nil
	case control.TypeAppend:
		d.disks[m.id].Mirror(frame.Body)
		return nil
	case control.TypeLog:
		log, err := control.Decode[eventloop.Log](frame)
		d.log.Add(log)
		return err
	case control.TypeCounts, control.TypeProgress:
		counts, err := control.Decode[control.Counts](frame)
		if frame.Type == control.TypeCounts {
			m.pendingReplies--
		}
		m.counts = counts
		d.dirty = d.dirty || counts.Rewired
		return err
	default:
		return fmt.Errorf("node %d sent a control frame of unknown type %d", m.id, frame.Type)
	}
}

func (d *driver) Next(ctx context.Context, until time.Duration) ([]eventloop.Observation, error) {
	err := d.failure
	for waiting := true; waiting && err == nil; waiting = len(d.observed) == 0 && d.clock.Now() < until {
		err = d.processEvents(ctx, min(until, d.sampleWaits()), func() bool { return len(d.observed) > 0 })
	}
	observed := d.observed
	d.observed = nil
	return observed, err
}

func (d *driver) Input(to node.ID, data []byte) {
	if m := d.nodes[to]; m != nil {
		m.Send(control.Frame{Type: control.TypeInput, Body: data})
	}
}

func (d *driver) Settled() {
	d.judged, d.edges = d.fabric.Stats(), d.fabric.Edges()
	d.readCPU(d.everyone(), spanEnd)
}

func (d *driver) WithTimers() (ids []node.ID) {
	for _, id := range d.running(d.everyone()) {
		if d.nodes[id].counts.HasTimers {
			ids = append(ids, id)
		}
	}
	return ids
}

func (d *driver) Traffic() reports.Traffic {
	tallies := make([]eventloop.Tally, len(d.incarnations))
	for i, m := range d.incarnations {
		tallies[i] = m.counts.Tally
	}
	traffic := eventloop.Traffic(d.spec.Workload.Messages, tallies)
	if d.prepared {
		traffic.Packets = d.fabric.Stats().Packets
	}
	for _, m := range d.incarnations {
		traffic.Retransmits += m.counts.Retransmits
		traffic.Packets.HostDrops += m.counts.HostDrops
	}
	return traffic
}

func (d *driver) Finish(ctx context.Context) trial.FinalStats {
	var remains trial.FinalStats
	if d.prepared && ctx.Err() == nil {
		late := d.running(d.everyone())
		d.askEach(late, control.TypeFinish)
		for len(late) > len(remains.Hung) && remains.Err == nil {
			asked := late
			if late, remains.Err = d.awaitUntil(ctx, asked, d.clock.Now()+finishTimeout); len(late) == len(asked) && remains.Err == nil {
				remains.Hung = late
			}
		}
	}
	if d.watch != nil {
		d.stalls, d.suspended = d.watch.end()
	}
	remains.Traffic, remains.Log, remains.Packets = d.Traffic(), d.log, d.fabric.Recorded()
	remains.Spinning = d.spinning()
	if d.spec.Setup.Delivery.Lossy && d.prepared && ctx.Err() == nil && remains.Err == nil && len(remains.Hung) == 0 {
		remains.Traffic.LostMessages, remains.Err = d.lostMessages(ctx)
	}
	return remains
}

// annotate adds what only a real trial has.
func (d *driver) annotate(result *reports.Result) {
	if !d.prepared {
		return
	}
	var received int64
	for _, m := range d.incarnations {
		received += m.counts.Tally.Received
		// A node that has no connection has no socket to read settings from.
		if result.Transports == nil || len(m.counts.Links) > 0 {
			result.Transports = new(m.counts.Settings)
		}
	}
	result.RoundTrip, result.Edges = d.estimate, d.edges
	if result.Status == reports.StatusTimeout {
		result.Error += d.lateProgram()
	}
	if d.virtual() {
		result.HostBound, result.Spinning = new(false), d.spinning()
		return
	}
	if d.onlyPrograms() && result.Load != nil {
		received = result.Published // Their messages are unseen, so operations share the wait.
	}
	var worstWait time.Duration
	result.Host, worstWait = d.hostLoad()
	if result.Load != nil {
		result.Host.TailDelay = max(
			tailDelay(d.stalls, result.Elapsed), tailDelay(d.waits.stalls, result.Elapsed),
			tailDelay(slices.DeleteFunc([]time.Duration{d.judged.MaxLateness}, isBrief), result.Elapsed))
	}
	result.HostBound = hostBound(*result, received, worstWait, d.floor())
	if hostFilledQueue(d.judged) || d.needsPriming() && d.estimate != nil && !d.estimate.Settled {
		result.HostBound = new(true)
	}
	if d.onlyPrograms() && d.hostSetPrograms(*result, worstWait) {
		result.HostBound = new(true)
	}
}

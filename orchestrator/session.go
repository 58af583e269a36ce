package orchestrator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/clock"
	"github.com/lossybench/lossybench/internal/control"
	"github.com/lossybench/lossybench/internal/driver"
	"github.com/lossybench/lossybench/internal/trial"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/orchestrator/internal/fabric"
	"github.com/lossybench/lossybench/reports"
)

// finishPatience is how long no node answers before the rest count as hung.
const finishPatience = 2 * time.Second

// A session is one trial on a cluster. It implements [trial.World].
type session struct {
	*Cluster
	// ctx is for the faults, whose interface carries none.
	ctx        context.Context
	spec       trial.Spec
	neighbours [][]node.ID
	// incarnations lists every process of the trial, dead ones too.
	incarnations []*process
	saved        map[node.ID][]byte
	observed     []driver.Observation
	log          driver.Log
	// failure is an error met where none could be returned.
	failure  error
	prepared bool
	// judged is the fabric's state at the end of the judged span.
	judged   fabric.Stats
	estimate *reports.RoundTripEstimate
	watch    *stallWatch
	waits    waitSampler
}

func newSession(ctx context.Context, c *Cluster, spec trial.Spec) *session {
	return &session{Cluster: c, ctx: ctx, spec: spec, neighbours: trial.Neighbours(spec.Plan), saved: map[node.ID][]byte{}}
}

func (s *session) Now() time.Duration { return clock.Now() }

func (s *session) Start(ctx context.Context, initiators []node.ID) (time.Duration, error) {
	began := clock.Now()
	if err := s.connect(ctx, s.spec.Plan); err != nil {
		return 0, err
	}
	if err := s.settle(ctx); err != nil {
		return 0, err
	}
	s.estimate, s.watch = s.worstEstimate(), watchStalls()
	s.fabric.Impair(s.spec.Setup.Seed)
	s.prepared = true
	s.setup += clock.Now() - began

	others := slices.DeleteFunc(s.everyone(), func(id node.ID) bool { return slices.Contains(initiators, id) })
	if err := s.startNodes(ctx, others); err != nil {
		return 0, err
	}
	s.readCPU(s.everyone(), spanStart)
	if err := s.startNodes(ctx, initiators); err != nil {
		return 0, err
	}
	started := clock.Now()
	for _, id := range initiators {
		started = min(started, s.nodes[id].startedAt)
	}
	return started, nil
}

// settle takes connected nodes to the brink of the trial.
func (s *session) settle(ctx context.Context) error {
	if !s.needsPriming() {
		connected := clock.Now()
		if err := s.prepare(ctx, s.everyone()); err != nil {
			return err
		}
		return s.awaitQuiet(ctx, connected)
	}
	if err := s.prime(ctx); err != nil {
		return err
	}
	// The estimates that prepare reads must include the last acknowledgements.
	if err := s.awaitQuiet(ctx, clock.Now()); err != nil {
		return err
	}
	return s.prepare(ctx, s.everyone())
}

func (s *session) prepare(ctx context.Context, ids []node.ID) error {
	for _, id := range ids {
		p := s.nodes[id]
		p.counts, p.cpu = control.Counts{}, [2]*cpuTimes{}
		s.incarnations = append(s.incarnations, p)
		p.ask(control.Encode(control.TypePrepare, control.Prepare{
			Tag: s.tag, Workload: s.spec.Workload.Name, Setup: s.spec.Setup, Processes: s.spec.Plan.Processes,
			Neighbours: s.neighbours[id], Saved: s.saved[id], Trace: s.spec.Trace, Progress: s.spec.Live != nil,
		}))
	}
	return s.await(ctx, ids, "make their protocol")
}

func (s *session) startNodes(ctx context.Context, ids []node.ID) error {
	s.askEach(ids, control.TypeStart)
	late, err := s.awaitUntil(ctx, ids, clock.Now()+s.spec.Timeout)
	if err == nil && len(late) > 0 {
		return trial.NotStarted(late, s.spec.Timeout)
	}
	return err
}

func (s *session) askEach(ids []node.ID, command control.Type) {
	for _, id := range ids {
		s.nodes[id].ask(control.Frame{Type: command})
	}
}

// running keeps those of ids that can answer.
func (s *session) running(ids []node.ID) []node.ID {
	return slices.DeleteFunc(slices.Clone(ids), func(id node.ID) bool { return s.nodes[id] == nil || s.nodes[id].paused })
}

func (s *session) take(p *process, frame control.Frame) error {
	switch frame.Type {
	case control.TypeObservation:
		o, err := control.ParseObservation(frame.Body)
		o.Node, o.Incarnation = p.id, p.incarnation
		s.observed = append(s.observed, o)
		return err
	case control.TypeSave:
		s.saved[p.id] = frame.Body
		return nil
	case control.TypeCounts, control.TypeProgress:
		counts, err := control.Decode[control.Counts](frame)
		if frame.Type == control.TypeCounts {
			p.owes--
		}
		p.counts = counts
		s.log.Add(counts.Log)
		s.spent = s.spent || counts.Rewired
		return err
	default:
		return fmt.Errorf("node %d sent a control frame of unknown type %d", p.id, frame.Type)
	}
}

func (s *session) Next(ctx context.Context, until time.Duration) ([]driver.Observation, error) {
	err := s.failure
	for waiting := true; waiting && err == nil; waiting = len(s.observed) == 0 && clock.Now() < until {
		err = s.hear(ctx, min(until, s.sampleWaits()), func() bool { return len(s.observed) > 0 })
	}
	observed := s.observed
	s.observed = nil
	return observed, err
}

func (s *session) Input(to node.ID, data []byte) {
	if p := s.nodes[to]; p != nil {
		p.send(control.Frame{Type: control.TypeInput, Body: data})
	}
}

func (s *session) Settled() {
	s.judged = s.fabric.Stats()
	s.readCPU(s.everyone(), spanEnd)
}

// Undrained compares both ends' counts on each link. One round is enough,
// though nodes answer at different times: links keep their order, so a message
// still on its way, or the first cause of one, leaves some link uneven.
func (s *session) Undrained(ctx context.Context, deadline time.Duration, open func(from, to node.ID) bool) ([]node.ID, error) {
	running := s.running(s.everyone())
	s.askEach(running, control.TypeTally)
	if late, err := s.awaitUntil(ctx, running, deadline); err != nil || len(late) > 0 {
		return late, err
	}
	inFlight, broken := map[node.Link]int64{}, map[node.Link]bool{}
	for _, id := range running {
		for _, l := range s.nodes[id].counts.Links {
			out, in := node.Link{A: id, B: l.Peer}, node.Link{A: l.Peer, B: id}
			inFlight[out] += l.Sent
			inFlight[in] -= l.Received
			if l.Broken {
				broken[out], broken[in] = true, true
			}
		}
	}
	var undrained []node.ID
	for l, messages := range inFlight {
		if messages != 0 && !broken[l] && open(l.A, l.B) && s.nodes[l.A].incarnation+s.nodes[l.B].incarnation == 0 {
			undrained = append(undrained, l.B)
		}
	}
	return undrained, nil
}

func (s *session) Traffic() reports.Traffic {
	tallies := make([]driver.Tally, len(s.incarnations))
	for i, p := range s.incarnations {
		tallies[i] = p.counts.Tally
	}
	traffic := driver.Traffic(s.spec.Workload.Messages, tallies)
	if s.prepared {
		traffic.Packets = s.fabric.Stats().Packets
	}
	for _, p := range s.incarnations {
		traffic.Retransmits += p.counts.Retransmits
		traffic.Packets.HostDrops += p.counts.HostDrops
	}
	return traffic
}

func (s *session) Finish(ctx context.Context) trial.Remains {
	var remains trial.Remains
	if s.prepared && ctx.Err() == nil {
		late := s.running(s.everyone())
		s.askEach(late, control.TypeFinish)
		for len(late) > len(remains.Hung) && remains.Err == nil {
			asked := late
			if late, remains.Err = s.awaitUntil(ctx, asked, clock.Now()+finishPatience); len(late) == len(asked) && remains.Err == nil {
				remains.Hung = late
			}
		}
	}
	remains.Traffic, remains.Log = s.Traffic(), s.log
	return remains
}

// annotate adds what only a real trial has, and says whether this process was
// suspended during it.
func (s *session) annotate(result *reports.Result) (suspended bool) {
	if !s.prepared {
		return false
	}
	stalls, suspended := s.watch.end()
	var received int64
	for _, p := range s.incarnations {
		received += p.counts.Tally.Received
		// A node that has no connection has no socket to read settings from.
		if result.Transports == nil || len(p.counts.Links) > 0 {
			result.Transports = new(p.counts.Settings)
		}
	}
	var worstWait time.Duration
	result.Host, worstWait = s.hostLoad()
	result.RoundTrip = s.estimate
	if result.Load != nil {
		result.Host.TailDelay = max(
			tailDelay(stalls, result.Elapsed), tailDelay(s.waits.stalls, result.Elapsed),
			tailDelay(slices.DeleteFunc([]time.Duration{s.judged.MaxLateness}, isBrief), result.Elapsed))
	}
	result.HostBound = hostBound(*result, received, worstWait, s.floor())
	if s.needsPriming() && s.estimate != nil && !s.estimate.Settled {
		result.HostBound = new(true)
	}
	return suspended
}

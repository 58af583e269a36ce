package nodeproc

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/attach"
	"github.com/lossybench/lossybench/internal/clock"
	"github.com/lossybench/lossybench/internal/control"
	"github.com/lossybench/lossybench/internal/driver"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/transport"
)

const (
	progressPeriod = 500 * time.Millisecond
	queuedCommands = 256
)

// A servant is a node that obeys the orchestrator.
type servant struct {
	loop
	workloads []node.Workload
	conn      *control.Conn
	config    control.Attach
	stack     attach.Stack
	primer    *primer
	encoded   []byte

	// The rest is the current trial's; runner is nil between trials.
	runner           *runner
	trial            control.Prepare
	baseline, latest stackTotals
	progressDue      time.Duration
}

type stackTotals struct{ retransmits, hostDrops int64 }

func (s *servant) serve() error {
	commands, gone := make(chan control.Frame, queuedCommands), make(chan struct{})
	go s.readCommands(commands, gone)
	s.primer = newPrimer(s.endpoint, func() { s.done(control.Done{}) })
	s.done(control.Done{})
	s.flush()
	for {
		if command, ok := wait(&s.loop, s.handler(), commands, gone); ok {
			if err := s.obey(command); err != nil {
				return err
			}
		}
		s.endTurn(s.runner)
		s.flush()
		if err := s.offerProgress(); err != nil {
			return err
		}
		select {
		case <-gone:
			return nil
		default:
		}
	}
}

func (s *servant) handler() transport.Handler {
	switch {
	case s.config.Incarnation > 0 && (s.runner == nil || !s.runner.started):
		// Peers that are redialling must not start a restarted node early.
		return nil
	case s.runner == nil:
		return s.primer
	default:
		return s.runner
	}
}

func (s *servant) obey(command control.Frame) error {
	switch command.Type {
	case control.TypeConnect:
		connect, err := control.Decode[control.Connect](command)
		s.primer.connect(connect.Peers)
		return err
	case control.TypePrime:
		prime, err := control.Decode[control.Prime](command)
		s.primer.prime(prime)
		return err
	case control.TypePrepare:
		return s.prepare(command)
	case control.TypeStart:
		s.start()
	case control.TypeInput:
		s.runner.ready().Input(s.runner, command.Body)
	case control.TypeCount:
		return s.sendCounts(control.TypeCounts)
	case control.TypeTally:
		s.sendTally(control.TypeCounts)
	case control.TypeFinish:
		defer func() { s.runner = nil }()
		return s.sendCounts(control.TypeCounts)
	default:
		return fmt.Errorf("unknown command %d", command.Type)
	}
	return nil
}

func (s *servant) prepare(command control.Frame) (err error) {
	if s.trial, err = control.Decode[control.Prepare](command); err != nil {
		return err
	}
	i := slices.IndexFunc(s.workloads, func(w node.Workload) bool { return w.Name == s.trial.Workload })
	if i < 0 {
		return fmt.Errorf("the workload %q was not passed to bench.Init", s.trial.Workload)
	}
	self := node.ID(s.config.Network.Node)
	s.runner = newRunner(driver.Config{
		Self: self, Incarnation: s.config.Incarnation, Processes: s.trial.Processes, Seed: s.trial.Setup.Seed,
		Messages: s.workloads[i].Messages, Trace: s.trial.Trace,
	}, s.workloads[i].New(s.trial.Setup, self), s.endpoint, s, s.trial.Tag)
	s.runner.saved = s.trial.Saved
	if s.baseline, err = s.totals(); err != nil {
		return err
	}
	s.latest = s.baseline
	var done control.Done
	for _, peer := range s.trial.Neighbours {
		done.Estimates = append(done.Estimates, s.primer.estimate(peer))
	}
	s.done(done)
	return nil
}

func (s *servant) start() {
	if s.config.Incarnation > 0 {
		for _, peer := range s.trial.Neighbours {
			s.runner.Connect(peer)
		}
	}
	s.runner.ready()
	// The first messages leave before the answer, which is not on the clock.
	s.endTurn(s.runner)
	s.progressDue = s.runner.startedAt + progressPeriod
	s.done(control.Done{At: s.runner.startedAt})
}

// done queues an answer, which leaves at the end of the turn, after its messages.
func (s *servant) done(done control.Done) { s.conn.Queue(control.Encode(control.TypeDone, done)) }

func (s *servant) totals() (stackTotals, error) {
	counters, err := s.stack.Counters()
	stats := s.endpoint.Stats()
	return stackTotals{counters.TCPRetransmits + stats.QUICLost, counters.HostDrops + stats.QUICDropped}, err
}

// offerProgress sets no timer: a node that is idle has nothing new to tell,
// and waking it would disturb the trial.
func (s *servant) offerProgress() error {
	if s.runner == nil || !s.runner.started || !s.trial.Progress {
		return nil
	}
	now := clock.Now()
	if now < s.progressDue {
		return nil
	}
	s.progressDue = now + progressPeriod
	return s.sendCounts(control.TypeProgress)
}

func (s *servant) sendCounts(as control.Type) (err error) {
	if s.latest, err = s.totals(); err == nil {
		s.sendTally(as)
	}
	return err
}

func (s *servant) sendTally(as control.Type) {
	counts := control.Counts{
		Tally: s.runner.Tally, Log: s.runner.Log, Rewired: s.runner.rewired, Settings: s.endpoint.Stats().Settings,
		Retransmits: s.latest.retransmits - s.baseline.retransmits, HostDrops: s.latest.hostDrops - s.baseline.hostDrops,
	}
	for _, link := range s.runner.links {
		counts.Links = append(counts.Links, *link)
	}
	s.runner.Log = driver.Log{}
	s.conn.Queue(control.Encode(as, counts))
	s.flush()
}

func (s *servant) observe(o driver.Observation) {
	s.encoded = control.AppendObservation(s.encoded[:0], o)
	s.conn.Queue(control.Frame{Type: control.TypeObservation, Body: s.encoded})
}

func (s *servant) save(state []byte) {
	s.conn.Queue(control.Frame{Type: control.TypeSave, Body: state})
}

// flush ignores an error: the reader sees the same one, and ends the process.
func (s *servant) flush() { _ = s.conn.Flush() }

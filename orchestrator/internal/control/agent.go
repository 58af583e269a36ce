package control

import (
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/node"
)

const progressPeriod = 500 * time.Millisecond

// An Output carries a node's frames to the orchestrator.
type Output interface {
	// Queue copies a frame, which leaves at the next Flush.
	Queue(Frame)
	Flush() error
}

// A Host is what a launcher gives a node.
type Host struct {
	Attach
	Workloads []node.Workload
	Stack     stack.Stack
	Clock     clock.Clock
	Output    Output
	// Commands come from the orchestrator, and Gone is closed when the node must end.
	Commands <-chan Frame
	Gone     <-chan struct{}
	// Gate is shut while the node is paused. It is nil where a signal pauses the node.
	Gate *stack.Gate
	// Stdout and Stderr are the node's log, or its files under exec. They are nil in virtual time unless it starts processes.
	Stdout, Stderr machine.File
	// StartChild is nil unless the node's role exchanges lines with a program.
	StartChild func(command string) (Child, error)
}

// A Child is a program beside a protocol.
type Child interface {
	eventloop.Child
	// CompleteLog writes all that the child has logged, since its node may be about to die.
	CompleteLog()
}

// Flush ignores an error: the reader sees the same one, and ends the node.
func (h Host) Flush() { _ = h.Output.Flush() }

// done queues an answer, which leaves at the end of the turn, after its messages.
func (h Host) done(done Done) { h.Output.Queue(Encode(TypeDone, done)) }

// A Runtime runs one node's own code for its agent. One goroutine calls its methods.
type Runtime interface {
	// Wait does the node's own work, and returns after a part of it or with a command.
	// All that the node observed before that command is then queued.
	Wait() (command Frame, ok bool, err error)
	// EndTurn follows each Wait, and the command that it returned.
	EndTurn()
	// Connect and Prime set up a transport's links, and answer when that is done.
	Connect(Connect)
	Prime(Prime)
	Prepare(Prepare) (Done, error)
	// Start returns the time at which the node's code started.
	Start() time.Duration
	Input(data []byte)
	// Counts leaves out what the stack counts. mayEnd says that a fault or the trial's end follows.
	Counts(mayEnd bool) Counts
	// Finish ends the trial.
	Finish()
	// Close completes the node's files.
	Close() error
}

// NoTransport is the part of a [Runtime] whose code opens its own sockets.
type NoTransport struct{}

// EndTurn has no messages to send.
func (NoTransport) EndTurn() {}

// Connect is never ordered, since no plan links such a node.
func (NoTransport) Connect(Connect) {}

// Prime is never ordered either.
func (NoTransport) Prime(Prime) {}

// An agent obeys the orchestrator, whatever its node runs.
type agent struct {
	host    Host
	runtime Runtime
	// baseline and latest are the stack's totals, at Prepare and when they were last read.
	baseline, latest stack.Counters
	// progress says that the orchestrator wants unasked counts. progressDue is 0 outside a trial.
	progress    bool
	progressDue time.Duration
	// records are those of the last Restore.
	records []byte
}

// Serve says that the node is up, and obeys commands until the node must end.
func Serve(host Host, runtime Runtime) error {
	a := &agent{host: host, runtime: runtime}
	host.done(Done{})
	for host.Flush(); !isClosed(host.Gone); host.Flush() {
		command, ok, err := runtime.Wait()
		if ok && err == nil {
			err = a.obey(command)
		}
		if err != nil {
			return err
		}
		runtime.EndTurn()
		if err := a.offerProgress(); err != nil {
			return err
		}
	}
	return nil
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (a *agent) obey(command Frame) error {
	switch command.Type {
	case TypeConnect:
		connect, err := Decode[Connect](command)
		a.runtime.Connect(connect)
		return err
	case TypePrime:
		prime, err := Decode[Prime](command)
		a.runtime.Prime(prime)
		return err
	case TypeRestore:
		a.records = command.Body
	case TypePrepare:
		return a.prepare(command)
	case TypeStart:
		started := a.runtime.Start()
		a.progressDue = started + progressPeriod
		a.host.done(Done{At: started})
	case TypeInput:
		a.runtime.Input(command.Body)
	case TypeCount:
		return a.sendCounts(TypeCounts)
	case TypeTally:
		a.sendTally(TypeCounts, false)
	case TypeFinish:
		defer a.runtime.Finish()
		a.progressDue = 0
		return a.sendCounts(TypeCounts)
	case TypeStop:
		if sockets, ok := a.runtime.(*socketRuntime); ok {
			sockets.stop()
		}
	case TypeWake:
	default:
		return fmt.Errorf("unknown command %d", command.Type)
	}
	return nil
}

func (a *agent) prepare(command Frame) error {
	trial, err := Decode[Prepare](command)
	if err != nil {
		return err
	}
	trial.Disk.Records, a.records = a.records, nil
	done, err := a.runtime.Prepare(trial)
	if err != nil {
		return err
	}
	if a.baseline, err = a.host.Stack.Counters(); err != nil {
		return err
	}
	a.latest, a.progress = a.baseline, trial.Progress
	a.host.done(done)
	return nil
}

// offerProgress sets no timer: a node that is idle has nothing new to tell,
// and waking it would disturb the trial.
func (a *agent) offerProgress() error {
	if !a.progress || a.progressDue == 0 {
		return nil
	}
	now := a.host.Clock.Now()
	if now < a.progressDue {
		return nil
	}
	a.progressDue = now + progressPeriod
	return a.sendCounts(TypeProgress)
}

func (a *agent) sendCounts(as Type) (err error) {
	if a.latest, err = a.host.Stack.Counters(); err == nil {
		a.sendTally(as, as == TypeCounts)
	}
	return err
}

func (a *agent) sendTally(as Type, mayEnd bool) {
	counts := a.runtime.Counts(mayEnd)
	counts.Retransmits += a.latest.TCPRetransmits - a.baseline.TCPRetransmits
	counts.HostDrops += a.latest.HostDrops - a.baseline.HostDrops
	a.host.Output.Queue(Encode(as, counts))
	a.host.Flush()
}

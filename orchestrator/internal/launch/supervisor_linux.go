package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/reports"
)

const (
	// statusNotRun is a shell's status for a command that could not be started.
	statusNotRun = 127
	// earlyExitGrace lets a server that serves one client end just before that client does.
	earlyExitGrace = 2 * time.Second
)

// A supervisor is the agent of a node that runs a program. One goroutine obeys
// the orchestrator; others read the program's output and events, and probe it.
type supervisor struct {
	*control.Program
	id       int
	stack    stack.Stack
	settings reports.TransportSettings
	children *children
	log      *programLog
	// output is nil if the command writes to the supervisor's own files.
	output, events *linePipe
	born           time.Duration

	// wanted says that the command should run, which a pause puts off.
	wanted, started bool
	exit            <-chan int
	paused, ready   atomic.Bool
	pace            probePace

	sending sync.Mutex
	conn    *control.Conn
}

func supervise() error {
	runtime.GOMAXPROCS(1)
	_ = os.WriteFile("/proc/self/comm", []byte(supervisorName), 0)
	conn, order, err := readAttach()
	if err != nil {
		return err
	}
	s := &supervisor{Program: order.Program, id: order.Network.Node, conn: conn, log: &programLog{file: os.Stdout}, born: clock.System{}.Now()}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	if err := s.setUp(order); err != nil {
		return err
	}
	commands := make(chan control.Frame, queuedCommands)
	go func() {
		defer close(commands)
		for frame, err := conn.Read(); err == nil; frame, err = conn.Read() {
			commands <- frame
		}
	}()
	s.send(control.Encode(control.TypeDone, control.Done{}))
	abandoned, err := s.serve(commands, signals)
	s.children.killAll()
	s.output.finish()
	s.log.close()
	if abandoned {
		_ = os.RemoveAll(s.ScratchDir) // The other supervisors are removing it too.
	}
	return err
}

func (s *supervisor) setUp(order control.Attach) error {
	sockets, device, err := stack.Join(order.Network)
	if err != nil {
		return err
	}
	s.stack = sockets
	if err := errors.Join(rawio.SendDevice(s.conn.Socket, device), device.Close(), os.Unsetenv(supervisorVariable)); err != nil {
		return err
	}
	if s.settings, err = readTCPDefaults(order.Network, sockets); err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(s.scratchPath(""), 0o700), s.nameHost(), s.openEvents(), s.openOutput()); err != nil {
		return err
	}
	if order.LowerPriority {
		if err := lowerPriority(); err != nil {
			return fmt.Errorf("lowering the node's priority: %w", err)
		}
	}
	s.children, err = adoptChildren()
	return err
}

func (s *supervisor) scratchPath(suffix string) string {
	return scratchPath(s.ScratchDir, s.id, suffix)
}

// serve runs until the node must end, and says whether the orchestrator has died.
func (s *supervisor) serve(commands <-chan control.Frame, signals <-chan os.Signal) (abandoned bool, err error) {
	for err == nil {
		select {
		case received := <-signals:
			return false, fmt.Errorf("the supervisor got the signal %q", received)
		case status := <-s.exit:
			s.exited(status)
		case command, open := <-commands:
			if !open || command.Type == control.TypeKill {
				return !open, nil
			}
			err = s.obey(command)
		}
	}
	return false, err
}

func (s *supervisor) obey(command control.Frame) error {
	switch command.Type {
	case control.TypePrepare:
		s.send(control.Encode(control.TypeDone, control.Done{}))
	case control.TypeStart:
		s.wanted = len(s.Role.After) == 0
		s.send(control.Encode(control.TypeDone, control.Done{At: clock.System{}.Now()}))
	case control.TypeInput:
		if order := program.Order(command.Body[0]); order == program.Start {
			s.wanted = true
		} else {
			s.pace.set(order == program.Hurry)
		}
	case control.TypePause:
		s.paused.Store(true)
		s.children.signal(unix.SIGSTOP)
	case control.TypeResume:
		s.children.signal(unix.SIGCONT)
		s.paused.Store(false)
	case control.TypeCount, control.TypeTally, control.TypeFinish:
		return s.sendCounts()
	default:
		return fmt.Errorf("unknown command %d", command.Type)
	}
	if s.wanted && !s.started && !s.paused.Load() {
		s.start()
	}
	return nil
}

func (s *supervisor) command(args []string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = s.Dir
	return cmd
}

func (s *supervisor) start() {
	s.started = true
	cmd := s.command(s.Role.Command)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if s.output != nil {
		cmd.Stdout, cmd.Stderr = s.output.writer, s.output.writer
	}
	at := clock.System{}.Now()
	var err error
	if _, s.exit, err = s.children.start(cmd); err != nil {
		fmt.Fprintln(cmd.Stderr, err)
		s.exited(statusNotRun)
		return
	}
	if s.Role.Ready == nil {
		s.report(program.Event{Kind: program.Ready, At: at})
	}
	s.startProbes()
}

// exited reports the command's end after all that it wrote. What it left in the
// background runs on until the node ends.
func (s *supervisor) exited(status int) {
	at := clock.System{}.Now()
	s.exit = nil
	s.output.finish()
	s.events.finish()
	exit := program.Event{Kind: program.Exit, At: at, Value: float64(status), Text: s.log.tail()}
	if status == 0 && !s.Role.EndsTrial {
		time.AfterFunc(earlyExitGrace, func() { s.report(exit) })
	} else {
		s.report(exit)
	}
}

func (s *supervisor) sendCounts() error {
	s.output.drain()
	s.events.drain()
	counters, err := s.stack.Counters()
	s.send(control.Encode(control.TypeCounts, control.Counts{
		Retransmits: counters.TCPRetransmits, HostDrops: counters.HostDrops, Settings: s.settings,
		Program: &control.ProgramState{Running: s.exit != nil, Ready: s.ready.Load(), LogTail: s.log.tail()},
	}))
	return err
}

func (s *supervisor) report(e program.Event) {
	s.queue(e)
	s.flush()
}

// queue stamps an event that has no time, and tells of readiness only once.
func (s *supervisor) queue(e program.Event) {
	if e.Kind == program.Ready && s.ready.Swap(true) {
		return
	}
	if e.At == 0 {
		e.At = clock.System{}.Now()
	}
	s.queueFrame(control.Frame{Type: control.TypeObservation, Body: control.AppendObservation(nil, eventloop.Observation{Observation: e.Observation()})})
}

func (s *supervisor) send(frame control.Frame) {
	s.queueFrame(frame)
	s.flush()
}

func (s *supervisor) queueFrame(frame control.Frame) {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.conn.Queue(frame)
}

// flush ignores an error: the reader sees the same one, and ends the node.
func (s *supervisor) flush() {
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = s.conn.Flush()
}

package eventloop

import (
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// A Child is a program that runs beside a protocol. Only the event loop calls its methods.
type Child interface {
	// Send queues a line, and returns how many bytes wait for the child to read them.
	Send(line []byte) (backlog int)
	// Accepted counts the lines that have entered the child's input since the last call.
	Accepted() int
	// AwaitOutput blocks until the child has printed a line or has ended, and says
	// whether that happened in time.
	AwaitOutput(limit time.Duration) bool
	// Printed delivers a token whenever there is something new to take.
	Printed() <-chan struct{}
	// Take gives use the lines that were printed before the call, without their ends.
	// Once there will be no more, it returns why, in words that can follow the child's name.
	Take(use func(line []byte)) error
	// ErrorTail returns the last lines of the child's standard error.
	ErrorTail() string
}

// A ChildHandler is the protocol of a node whose plan has [node.Plan.Subprocesses].
type ChildHandler interface {
	// Adopt is called during set-up, and may block. start gives a command line to the shell.
	Adopt(start func(command string) (Child, error))
	// Printed says that the child has something to take.
	Printed(env node.Env)
}

// StartChild lets the protocol start its program.
func (r *Runner) StartChild(start func(command string) (Child, error)) {
	r.handlers.Adopt(func(command string) (Child, error) {
		child, err := start(command)
		if err == nil {
			r.printed = child.Printed()
		}
		return child, err
	})
}

// childOutput is nil until the protocol has started, so that a line does not start it.
func (r *Runner) childOutput() <-chan struct{} {
	if r == nil || r.StartedAt == 0 {
		return nil
	}
	return r.printed
}

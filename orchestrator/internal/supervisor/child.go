package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/orchestrator/internal/lines"
)

const (
	// maxLine is the length of the longest line that a child may print.
	maxLine = 2_000_000
	// A child that is ahead of the node by queuedBatches reads has to wait.
	queuedBatches = 4
	// exitGrace is how long after the end of its output a child may exit.
	exitGrace = 2 * time.Second
)

// A Child is a command that exchanges lines with a node, without blocking the
// node's event loop. It implements eventloop.Child.
type Child struct {
	// output carries whole lines, and batch gathers the next.
	output chan []byte
	batch  []byte
	// ending says why there will be no more.
	ending  atomic.Pointer[error]
	printed chan struct{}

	mu       sync.Mutex
	unsent   []byte
	writable chan struct{}
	accepted atomic.Int64

	starter machine.Starter
	stderr  *lines.Pipe
	log     lines.Log
}

// StartChild gives a command line to sh. The child's standard error goes to the node's log.
func StartChild(s machine.Starter, line string, log io.Writer) (*Child, error) {
	c := &Child{
		output: make(chan []byte, queuedBatches), printed: make(chan struct{}, 1), writable: make(chan struct{}, 1),
		starter: s, log: lines.Log{File: log},
	}
	output, stdout, err := lines.Open(s, lines.Reader{Longest: maxLine + 1, Take: c.gather, Flush: c.pass})
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	errorOutput, stderr, err := lines.Open(s, lines.Reader{Longest: lines.Usual, Take: c.log.Add})
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	input, stdin, err := s.Input()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	c.stderr = errorOutput
	exit, err := s.Start(machine.Command{Args: []string{"/bin/sh", "-c", line}, Env: environment(), Stdin: stdin, Stdout: stdout, Stderr: stderr})
	if err != nil {
		return nil, err
	}
	go c.awaitEnd(output, exit)
	go c.write(input)
	return c, nil
}

// environment leaves out what tunes the node's own Go runtime.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "GOMAXPROCS=") || strings.HasPrefix(setting, "GODEBUG=")
	})
}

func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Send queues a line, and returns how many bytes wait for the child to read them.
func (c *Child) Send(line []byte) (backlog int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsent = append(append(c.unsent, line...), '\n')
	notify(c.writable)
	return len(c.unsent)
}

// Accepted counts the lines that have entered the child's pipe since the last call.
func (c *Child) Accepted() int { return int(c.accepted.Swap(0)) }

// Printed delivers a token whenever there is something new to take.
func (c *Child) Printed() <-chan struct{} { return c.printed }

// AwaitOutput says whether the child prints a line, or ends, in time.
func (c *Child) AwaitOutput(limit time.Duration) bool {
	select {
	case <-c.printed:
		notify(c.printed)
		return true
	case <-time.After(limit):
		return false
	}
}

// Take gives use the lines printed so far. Once there will be no more, it returns why.
func (c *Child) Take(use func(line []byte)) error {
	ending := c.ending.Load()
	for range len(c.output) {
		for line := range bytes.Lines(<-c.output) {
			use(bytes.TrimSpace(line))
		}
	}
	if ending != nil {
		return *ending
	}
	return c.log.Err()
}

// ErrorTail returns the last lines of the child's standard error.
func (c *Child) ErrorTail() string {
	c.stderr.Finish()
	return machine.WithUnsupported(c.log.Tail(), c.starter)
}

// CompleteLog writes what the child has logged so far.
func (c *Child) CompleteLog() { c.log.Complete(c.stderr) }

func (c *Child) gather(line []byte) {
	switch {
	case c.ending.Load() != nil:
	case len(line) > maxLine:
		c.end(fmt.Errorf("printed a line of more than %d bytes, which is the limit. Each message must end with a newline. The line begins with %.80q", maxLine, line))
	default:
		c.batch = append(append(c.batch, line...), '\n')
	}
}

func (c *Child) pass() {
	if c.batch != nil {
		c.output <- c.batch
		c.batch = nil
		notify(c.printed)
	}
}

func (c *Child) end(why error) {
	c.ending.CompareAndSwap(nil, &why)
	notify(c.printed)
}

func (c *Child) awaitEnd(output *lines.Pipe, exit <-chan machine.Status) {
	var status machine.Status
	select {
	case status = <-exit:
		output.Finish()
	case <-output.Ended():
		select {
		case status = <-exit:
		case <-time.After(exitGrace):
			c.end(errors.New("closed its standard output, but it must keep that open until the trial is over"))
			return
		}
	}
	c.end(fmt.Errorf("ended (%s), but it must run until the trial is over", status))
}

func (c *Child) write(input io.Writer) {
	var sending []byte
	for range c.writable {
		c.mu.Lock()
		sending, c.unsent = c.unsent, sending[:0]
		c.mu.Unlock()
		for part := range slices.Chunk(sending, lines.Usual) {
			// The reader finds out why a child takes no more.
			if _, err := input.Write(part); err != nil {
				break
			}
			c.accepted.Add(int64(bytes.Count(part, []byte("\n"))))
		}
	}
}

// Package subprocess runs a user's command as a child of a node, and exchanges
// lines with it without blocking the node's event loop. The node's launcher pauses
// and ends the child, if the plan has [node.Plan.Subprocesses].
package subprocess

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lossybench/lossybench/internal/base/rawio"
)

const (
	// maxLine is the length of the longest line that a child may print.
	maxLine = 2_000_000
	// A child that is ahead of the node by queuedReads reads has to wait.
	readSize, queuedReads = 64 << 10, 4
	// exitGrace is how far apart a child's exit and the end of its output may be.
	exitGrace = time.Second
)

// A Child is a running command. Only the event loop calls its methods.
type Child struct {
	// output carries whole lines. Once ended is set, ending says why.
	output  chan []byte
	ended   atomic.Bool
	ending  error
	printed chan struct{}
	wake    atomic.Pointer[func()]

	mu       sync.Mutex
	unsent   []byte
	writable chan struct{}
	accepted atomic.Int64

	log errorLog
}

// Start gives a command line to sh. The child's standard error goes to the node's log.
func Start(line string) (*Child, error) {
	c := &Child{output: make(chan []byte, queuedReads), printed: make(chan struct{}), writable: make(chan struct{}, 1)}
	// Unlike StdoutPipe's, this pipe stays open until all that the child printed is read.
	output, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, output.Close())
	}
	defer stdin.Close()
	command := exec.Command("/bin/sh", "-c", line)
	command.Stdin, command.Stdout, command.Stderr = stdin, stdout, &c.log
	command.Env, command.WaitDelay = environment(), exitGrace
	if err := command.Start(); err != nil {
		return nil, errors.Join(err, input.Close(), output.Close())
	}
	exited := make(chan *os.ProcessState, 1)
	go func() {
		_ = command.Wait() // The state says it all.
		exited <- command.ProcessState
		// A process that the child started may keep the pipe open.
		_ = output.SetReadDeadline(time.Now().Add(exitGrace))
	}()
	go c.read(rawio.Wrap(pipeEnd{output}), exited)
	go c.write(rawio.Wrap(pipeEnd{input}))
	return c, nil
}

// A pipeEnd lets package rawio, which takes connections, work on a pipe.
type pipeEnd struct{ *os.File }

func (pipeEnd) LocalAddr() net.Addr  { return nil }
func (pipeEnd) RemoteAddr() net.Addr { return nil }

// environment leaves out what tunes the node's own Go runtime.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "GOMAXPROCS=") || strings.HasPrefix(setting, "GODEBUG=")
	})
}

// Send queues a line, and returns how many bytes wait for the child to read them.
func (c *Child) Send(line []byte) (backlog int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsent = append(append(c.unsent, line...), '\n')
	select {
	case c.writable <- struct{}{}:
	default:
	}
	return len(c.unsent)
}

// Accepted counts the lines that have entered the child's pipe since the last call.
func (c *Child) Accepted() int { return int(c.accepted.Swap(0)) }

// AwaitOutput blocks until the child has printed a line or has ended, and says
// whether that happened in time.
func (c *Child) AwaitOutput(limit time.Duration) bool {
	select {
	case <-c.printed:
		return true
	case <-time.After(limit):
		return false
	}
}

// Notify has wake called now, and whenever there is something to take.
func (c *Child) Notify(wake func()) {
	c.wake.Store(&wake)
	wake()
}

// Take gives use the lines that were printed before the call, without their ends.
// Once there will be no more, it returns why, in words that can follow the child's name.
func (c *Child) Take(use func(line []byte)) error {
	ended := c.ended.Load()
	for range len(c.output) {
		for line := range bytes.Lines(<-c.output) {
			use(bytes.TrimSpace(line))
		}
	}
	if ended {
		return c.ending
	}
	return c.log.err()
}

// ErrorTail returns the last lines of the child's standard error.
func (c *Child) ErrorTail() string { return c.log.tail() }

func (c *Child) read(output *rawio.Conn, exited <-chan *os.ProcessState) {
	markPrinted := sync.OnceFunc(func() { close(c.printed) })
	announce := func() {
		markPrinted()
		if wake := c.wake.Load(); wake != nil {
			(*wake)()
		}
	}
	defer announce()
	defer c.ended.Store(true)
	var unfinished []byte
	for buffer := make([]byte, readSize); ; {
		size, err := output.Read(buffer)
		fresh := buffer[:size]
		if first, _, _ := bytes.Cut(fresh, []byte("\n")); len(unfinished)+len(first) > maxLine {
			c.ending = fmt.Errorf("printed a line of more than %d bytes, which is the limit. Each message must end with a newline. The line begins with %.80q", maxLine, unfinished)
			return
		}
		whole := bytes.LastIndexByte(fresh, '\n') + 1
		if whole > 0 || err != nil && len(unfinished) > 0 {
			c.output <- append(unfinished, fresh[:whole]...)
			unfinished = nil
			announce()
		}
		unfinished = append(unfinished, fresh[whole:]...)
		if err != nil {
			break
		}
	}
	select {
	case state := <-exited:
		c.ending = fmt.Errorf("ended (%s), but it must run until the trial is over", state)
	case <-time.After(2 * exitGrace):
		c.ending = errors.New("closed its standard output, but it must keep that open until the trial is over")
	}
}

func (c *Child) write(input *rawio.Conn) {
	var sending []byte
	for range c.writable {
		c.mu.Lock()
		sending, c.unsent = c.unsent, sending[:0]
		c.mu.Unlock()
		for part := range slices.Chunk(sending, readSize) {
			if rest := part[input.Offer(part):]; len(rest) > 0 {
				// The reader finds out why a child takes no more.
				if _, err := input.Write(rest); err != nil {
					break
				}
			}
			c.accepted.Add(int64(bytes.Count(part, []byte("\n"))))
		}
	}
}

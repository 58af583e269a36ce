// Package lines reads what programs print, and keeps their logs.
package lines

import (
	"bytes"
	"errors"
	"slices"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/machine"
)

const (
	// Usual is the longest line of a log, an event or a command's output.
	Usual = 64 << 10
	// drainBytes is the most that a pipe holds. Reading on would follow a
	// writer that never stops.
	drainBytes = 1 << 20
)

// A Reader says what to do with a pipe's lines. Its functions are called one at a time.
type Reader struct {
	// Longest is the length at which a line is broken. Take gets such a part at just that length.
	Longest int
	// Progress lets a carriage return end a line, as it does for a program that overwrites its last one.
	Progress bool
	// Take gets a line without its end, which is valid only during the call.
	Take func(line []byte)
	// Flush, if set, follows each batch of lines.
	Flush func()
}

// A Pipe hands on lines as they arrive. Unlike a scanner, it can be told to catch
// up, so that a program's last lines come before its exit. A nil one has no lines.
type Pipe struct {
	reader Reader
	source machine.Source
	ended  chan struct{}

	mu         lock
	unfinished []byte
	// atEnd says that no writer is left.
	atEnd bool
	// afterReturn says that a carriage return ended the last line.
	afterReturn bool
}

// A lock is a mutex for a holder that may wait. In virtual time, a goroutine that waits for a real mutex stops the clock.
type lock chan struct{}

func (l lock) Lock()   { l <- struct{}{} }
func (l lock) Unlock() { <-l }

// Open makes a pipe. The caller closes the end that it returns, once a command has it.
func Open(pipes machine.Pipes, r Reader) (*Pipe, machine.File, error) {
	source, writer, err := pipes.Output()
	if err != nil {
		return nil, nil, err
	}
	return Follow(source, r), writer, nil
}

// Follow reads a pipe that is already open.
func Follow(source machine.Source, r Reader) *Pipe {
	p := &Pipe{reader: r, source: source, ended: make(chan struct{}), mu: make(lock, 1), unfinished: make([]byte, 0, Usual)}
	go func() {
		defer close(p.ended)
		atEnd := false
		attempt := func() (more bool) {
			more, atEnd = p.read()
			return more || atEnd
		}
		for !atEnd && source.Await(attempt) == nil {
			continue
		}
		p.Finish()
	}()
	return p
}

// Ended is closed when no writer is left, and every line has been taken.
func (p *Pipe) Ended() <-chan struct{} { return p.ended }

// read takes what the pipe holds, and says whether there may be more.
func (p *Pipe) read() (more, atEnd bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for total := 0; total < drainBytes && !p.atEnd; {
		held := len(p.unfinished)
		buffer := slices.Grow(p.unfinished, 1)
		size, err := p.source.ReadNow(buffer[held:min(cap(buffer), p.reader.Longest)])
		if errors.Is(err, syscall.EAGAIN) {
			return false, false
		}
		p.atEnd = size <= 0
		if size > 0 {
			total += size
			p.split(buffer[:held+size], held)
		}
	}
	return !p.atEnd, p.atEnd
}

// split takes the whole lines of a buffer whose first bytes are known to end none.
func (p *Pipe) split(buffer []byte, searched int) {
	rest := buffer
	for end := p.lineEnd(rest[searched:]); end >= 0; end = p.lineEnd(rest) {
		line, ending := rest[:searched+end], rest[searched+end]
		if len(line) > 0 || !p.afterReturn {
			p.reader.Take(bytes.TrimSuffix(line, []byte("\r")))
		}
		rest, searched, p.afterReturn = rest[len(line)+1:], 0, ending == '\r'
	}
	if len(rest) == p.reader.Longest {
		p.reader.Take(rest)
		rest = nil
	}
	if len(rest) == len(buffer) {
		p.unfinished = buffer
		return
	}
	p.unfinished = append(buffer[:0], rest...)
	p.flush()
}

func (p *Pipe) lineEnd(text []byte) int {
	if p.reader.Progress {
		return bytes.IndexAny(text, "\r\n")
	}
	return bytes.IndexByte(text, '\n')
}

func (p *Pipe) flush() {
	if p.reader.Flush != nil {
		p.reader.Flush()
	}
}

// Drain returns once the whole lines written so far have been taken.
func (p *Pipe) Drain() {
	if p != nil {
		p.read()
	}
}

// Finish also takes a last line that has no end.
func (p *Pipe) Finish() {
	if p == nil {
		return
	}
	p.Drain()
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.unfinished) > 0 {
		p.reader.Take(p.unfinished)
		p.unfinished = p.unfinished[:0]
		p.flush()
	}
}

// Close takes what the pipe holds, but waits for no more: a process that got away could keep it open for ever.
func (p *Pipe) Close() error {
	p.Finish()
	err := p.source.Close()
	<-p.ended
	return err
}

// Package lines reads what programs print, and keeps their logs.
package lines

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/rawio"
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
	file   *os.File
	raw    syscall.RawConn
	ended  chan struct{}

	mu         sync.Mutex
	unfinished []byte
	// lastRead is the size of the latest read, and atEnd says that no writer is left.
	lastRead int
	atEnd    bool
	// afterReturn says that a carriage return ended the last line.
	afterReturn bool
}

// Open makes a pipe. The caller closes the end that it returns, once a command has it.
func Open(r Reader) (*Pipe, *os.File, error) {
	file, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	return Follow(file, r), writer, nil
}

// Follow reads a pipe that is already open.
func Follow(file *os.File, r Reader) *Pipe {
	raw, _ := file.SyscallConn() // Only a nil file fails.
	p := &Pipe{reader: r, file: file, raw: raw, ended: make(chan struct{}), unfinished: make([]byte, 0, Usual)}
	go func() {
		defer close(p.ended)
		atEnd := false
		attempt := func(fd uintptr) (more bool) {
			more, atEnd = p.read(fd)
			return more || atEnd
		}
		for !atEnd && raw.Read(attempt) == nil {
			continue
		}
		p.Finish()
	}()
	return p
}

// Ended is closed when no writer is left, and every line has been taken.
func (p *Pipe) Ended() <-chan struct{} { return p.ended }

// read takes what the pipe holds, and says whether there may be more.
func (p *Pipe) read(fd uintptr) (more, atEnd bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for total := 0; total < drainBytes && !p.atEnd; {
		held := len(p.unfinished)
		buffer := slices.Grow(p.unfinished, 1)
		size, err := rawio.Read(fd, buffer[held:min(cap(buffer), p.reader.Longest)], p.lastRead)
		if errors.Is(err, syscall.EAGAIN) {
			return false, false
		}
		p.lastRead, p.atEnd = size, size <= 0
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
		_ = p.raw.Control(func(fd uintptr) { p.read(fd) }) // A closed pipe has nothing more.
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
	err := p.file.Close()
	<-p.ended
	return err
}

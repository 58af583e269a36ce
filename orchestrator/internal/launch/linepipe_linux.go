package launch

import (
	"bytes"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// longestLine is where a longer line is broken.
	longestLine = 64 << 10
	// drainBytes is the most that a pipe holds. Reading on would follow a
	// writer that never stops.
	drainBytes = 1 << 20
)

// A linePipe hands on a pipe's lines as they arrive. Unlike a scanner, it can be
// told to catch up, so that a program's last lines come before its exit. A nil
// one has no lines.
type linePipe struct {
	// writer is the end to give to a command, if the pipe has no name.
	writer *os.File
	reader syscall.RawConn
	take   func(line []byte)
	// flush follows each batch of lines.
	flush func()

	mu     sync.Mutex
	buffer []byte
}

func readLines(reader, writer *os.File, take func(line []byte), flush func()) *linePipe {
	raw, _ := reader.SyscallConn() // Only a nil file fails.
	p := &linePipe{writer: writer, reader: raw, take: take, flush: flush, buffer: make([]byte, 0, longestLine)}
	go func() {
		for raw.Read(p.read) == nil {
			continue
		}
	}()
	return p
}

// read takes what the pipe holds, and says whether there may be more.
func (p *linePipe) read(fd uintptr) (more bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for total := 0; total < drainBytes; {
		n, _ := unix.Read(int(fd), p.buffer[len(p.buffer):longestLine])
		if n <= 0 {
			return false
		}
		total += n
		rest := p.buffer[:len(p.buffer)+n]
		for end := bytes.IndexByte(rest, '\n'); end >= 0; end = bytes.IndexByte(rest, '\n') {
			p.take(bytes.TrimSuffix(rest[:end], []byte("\r")))
			rest = rest[end+1:]
		}
		if len(rest) == longestLine {
			p.take(rest)
			rest = nil
		}
		p.buffer = append(p.buffer[:0], rest...)
		p.flush()
	}
	return true
}

// drain returns once the whole lines written so far have been taken.
func (p *linePipe) drain() {
	if p != nil {
		_ = p.reader.Control(func(fd uintptr) { p.read(fd) }) // The pipe is never closed.
	}
}

// finish also takes a last line that has no end.
func (p *linePipe) finish() {
	if p == nil {
		return
	}
	p.drain()
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.buffer) > 0 {
		p.take(p.buffer)
		p.buffer = p.buffer[:0]
		p.flush()
	}
}

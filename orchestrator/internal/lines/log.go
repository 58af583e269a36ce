package lines

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"
)

const (
	// maxLogBytes keeps one start of a program from filling the disk.
	maxLogBytes = 8 << 20
	// TailLines is how much of a log a failure quotes, and longestTailLine keeps that readable.
	TailLines       = 12
	longestTailLine = 500
)

// A Log holds the start of a program's output, and its last lines.
type Log struct {
	File io.Writer

	mu               sync.Mutex
	written, omitted int
	// begun is how much of the next line is already in the file.
	begun   int
	last    []string
	failure error
}

// Add takes one line.
func (l *Log) Add(line []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = append(l.last[max(len(l.last)+1-TailLines, 0):], string(line[:min(len(line), longestTailLine)]))
	wasFull := l.written > maxLogBytes
	l.written += len(line) + 1
	unwritten := line[min(l.begun, len(line)):]
	l.begun = 0
	if l.written <= maxLogBytes {
		l.printf("%s\n", unwritten)
		return
	}
	l.omitted++
	if !wasFull {
		l.printf("[the output passed the limit of %d MiB, so only its last lines follow]\n", maxLogBytes>>20)
	}
}

func (l *Log) printf(format string, args ...any) {
	_, err := fmt.Fprintf(l.File, format, args...)
	l.failure = cmp.Or(l.failure, err)
}

// Err says that a line could not be written, in words that can follow the program's name.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure != nil {
		return fmt.Errorf("lost a part of its log: %w", l.failure)
	}
	return nil
}

// Tail returns the last lines.
func (l *Log) Tail() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.TrimSpace(strings.Join(l.last, "\n"))
}

// Complete writes all that a pipe which feeds the log has got so far, since its node may be about to die.
func (l *Log) Complete(p *Pipe) {
	if p == nil {
		return
	}
	p.Drain()
	p.mu.Lock()
	defer p.mu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if kept := min(l.omitted, len(l.last)); kept > 0 {
		l.printf("[%d lines are left out here]\n%s\n", l.omitted-kept, strings.Join(l.last[len(l.last)-kept:], "\n"))
		l.omitted = 0
	}
	if len(p.unfinished) > l.begun && l.written <= maxLogBytes {
		l.printf("%s", p.unfinished[l.begun:])
		l.begun = len(p.unfinished)
	}
}

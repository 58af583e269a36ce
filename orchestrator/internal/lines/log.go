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
	last             []string
	failure          error
}

// Add takes one line.
func (l *Log) Add(line []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = append(l.last[max(len(l.last)+1-TailLines, 0):], string(line[:min(len(line), longestTailLine)]))
	wasFull := l.written > maxLogBytes
	l.written += len(line) + 1
	if l.written <= maxLogBytes {
		l.printf("%s\n", line)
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

// WriteTail adds the last lines to a log that is over its limit, since its node may be about to die.
func (l *Log) WriteTail() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if kept := min(l.omitted, len(l.last)); kept > 0 {
		l.printf("[%d lines are left out here]\n%s\n", l.omitted-kept, strings.Join(l.last[len(l.last)-kept:], "\n"))
		l.omitted = 0
	}
}

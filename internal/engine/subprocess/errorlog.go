package subprocess

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
)

const (
	// maxLogged keeps a child from filling the disk.
	maxLogged            = 8 << 20
	tailBytes, tailLines = 2 << 10, 8
)

// An errorLog copies a child's standard error to the node's own, and remembers its end.
type errorLog struct {
	mu      sync.Mutex
	written int
	last    []byte
	// failure is the first error in writing.
	failure error
}

func (l *errorLog) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if room := maxLogged - l.written; room >= 0 {
		_, err := os.Stderr.Write(text[:min(len(text), room)])
		l.failure = cmp.Or(l.failure, err)
		if len(text) > room {
			fmt.Fprintf(os.Stderr, "\nlossybench: the log of a program is limited to %d MiB in each trial, so the rest is left out\n", maxLogged>>20)
		}
	}
	l.written += len(text)
	l.last = append(l.last, text...)
	l.last = l.last[:copy(l.last, l.last[max(len(l.last)-tailBytes, 0):])]
	return len(text), nil
}

func (l *errorLog) err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure != nil {
		return fmt.Errorf("lost a part of its log: %w", l.failure)
	}
	return nil
}

func (l *errorLog) tail() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(string(l.last)), "\n")
	return strings.Join(lines[max(len(lines)-tailLines, 0):], "\n")
}

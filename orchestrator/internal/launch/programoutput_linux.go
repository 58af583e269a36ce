package launch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/engine/program"
)

const (
	// maxLogBytes is how much one incarnation may add to its log, before its last lines.
	maxLogBytes = 4 << 20
	// longestTailLine keeps a failure's message readable.
	longestTailLine = 500
)

// openOutput sends the command's output to its log, and searches it for
// readiness and figures.
func (s *supervisor) openOutput() error {
	if s.DirectOutput {
		return nil
	}
	var searches []func(line []byte)
	if probe := s.Role.Ready; probe != nil && probe.Log != "" {
		pattern := regexp.MustCompile(probe.Log) // The scenario's reader has compiled it.
		searches = append(searches, func(line []byte) {
			if !s.ready.Load() && pattern.Match(line) {
				s.queue(program.Event{Kind: program.Ready})
			}
		})
	}
	for _, figure := range s.Role.Figures {
		if figure.Regex == "" {
			continue
		}
		pattern := regexp.MustCompile(figure.Regex)
		searches = append(searches, func(line []byte) {
			if matches := pattern.FindAllSubmatch(line, -1); matches != nil {
				s.queue(figureEvent(figure.Name, string(matches[len(matches)-1][1])))
			}
		})
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	s.output = readLines(reader, writer, func(line []byte) {
		if err := s.log.add(line); err != nil {
			s.queue(program.Event{Kind: program.Malformed, Text: "lost a part of its log: " + err.Error()})
		}
		for _, search := range searches {
			search(line)
		}
	}, s.flush)
	return nil
}

func figureEvent(name, text string) program.Event {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return program.Event{Kind: program.Malformed, Text: fmt.Sprintf("printed %.60q for the figure %s, which is not a number", text, name)}
	}
	return program.Event{Kind: program.Metric, Text: name, Value: value}
}

// openEvents makes a named pipe, so that events arrive at once and fill no disk.
func (s *supervisor) openEvents() error {
	path := s.scratchPath(".events")
	if err := unix.Mkfifo(path, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	// As a writer too, the supervisor sees no end when the program closes the pipe.
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	number := 0
	s.events = readLines(pipe, nil, func(line []byte) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			return
		}
		event, err := program.ParseEvent(line, s.born, clock.System{}.Now())
		if len(line) == longestLine {
			err = fmt.Errorf("it is longer than the limit of %d KiB", longestLine>>10)
		}
		if err != nil {
			event = program.Event{Kind: program.Malformed, Text: fmt.Sprintf("wrote a malformed event on line %d (%v): %.200q", number, err, line)}
		}
		s.queue(event)
	}, s.flush)
	return nil
}

// A programLog holds the start of a command's output, and its last lines.
type programLog struct {
	mu               sync.Mutex
	file             io.Writer
	written, omitted int
	last             []string
}

func (l *programLog) add(line []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = append(l.last[max(len(l.last)+1-logTailLines, 0):], string(line[:min(len(line), longestTailLine)]))
	if l.written += len(line) + 1; l.written > maxLogBytes {
		l.omitted++
		return nil
	}
	_, err := fmt.Fprintf(l.file, "%s\n", line)
	return err
}

func (l *programLog) tail() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.TrimSpace(strings.Join(l.last, "\n"))
}

func (l *programLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if kept := min(l.omitted, len(l.last)); kept > 0 {
		fmt.Fprintf(l.file, "[the output passed the limit of %d MiB, so %d lines are left out here]\n%s\n",
			maxLogBytes>>20, l.omitted-kept, strings.Join(l.last[len(l.last)-kept:], "\n"))
	}
}

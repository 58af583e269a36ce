package worker

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"sync"
)

// An outputLog stores what workers print. They do not write the file
// themselves, since a print ignores a full disk.
type outputLog struct {
	path string

	mu      sync.Mutex
	failure error
}

// Write keeps its error for later, so that the worker's pipe goes on being read.
func (l *outputLog) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure == nil && l.path != "" {
		l.failure = appendTo(l.path, text)
	}
	return len(text), nil
}

func (l *outputLog) err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure
}

// fatalPrefix starts the line with which Go ends a program, as when memory runs out. Crash reports lack it.
const fatalPrefix = "fatal error: "

// A fatalLine finds that line in what one worker prints.
type fatalLine struct{ text []byte }

func (f *fatalLine) Write(text []byte) (int, error) {
	start := 0
	if f.text == nil {
		start = bytes.Index(text, []byte(fatalPrefix))
	}
	if start >= 0 && len(f.text) < crashBytes {
		f.text = append(f.text, text[start:]...)
	}
	return len(text), nil
}

func (f *fatalLine) String() string {
	line, _, _ := bytes.Cut(f.text, []byte("\n"))
	return string(line)
}

func appendTo(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

package worker

import (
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

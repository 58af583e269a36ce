package transport

import (
	"context"
	"errors"
	"fmt"
)

// persistentFailures in a row are more than a passing shortage.
const persistentFailures = 5

// DialError says why the latest dial of p failed, though the endpoint may go on
// dialling. It is nil if the link has been up since, or if p merely did not answer in time.
func (e *Endpoint) DialError(p Peer) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	l := e.links[p]
	if l == nil || errors.Is(l.dialError, context.DeadlineExceeded) {
		return nil
	}
	return l.dialError
}

// AcceptError says why the endpoint keeps failing to accept connections, or is nil.
// [Endpoint.Ready] signals when that begins.
func (e *Endpoint) AcceptError() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.acceptFailures < persistentFailures {
		return nil
	}
	return fmt.Errorf("accepting connections: %w", e.acceptError)
}

func (e *Endpoint) noteAccept(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.acceptError = err
	e.acceptFailures++
	if err == nil {
		e.acceptFailures = 0
	}
	if e.acceptFailures == persistentFailures {
		e.signalReady()
	}
}

package transport

import "time"

// RoundTrip returns what the transport believes the round trip to p is, and how
// much it varies. These set how long it waits before it sends a lost packet
// again. Both are zero while the link is down.
func (e *Endpoint) RoundTrip(p Peer) (smoothed, variation time.Duration) {
	e.mu.Lock()
	var s *session
	if l := e.links[p]; l != nil {
		s = l.conn
	}
	e.mu.Unlock()
	if s == nil {
		return 0, 0
	}
	return s.roundTrip()
}

// SinceHandshake returns the time since the transport's own handshakes with p
// were complete. It is zero unless this end dialled the link's connection.
func (e *Endpoint) SinceHandshake(p Peer) time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	l := e.links[p]
	if l == nil || l.conn == nil || l.conn.opened.IsZero() {
		return 0
	}
	return time.Since(l.conn.opened)
}

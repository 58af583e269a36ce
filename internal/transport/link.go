package transport

import (
	"sync/atomic"
	"time"
)

// A link is all that an endpoint knows of one peer. Endpoint.mu guards it, and
// the caller of each method in this file holds that, but for watchSilence.
type link struct {
	peer Peer
	// conn is nil while the link is down, and dial unless it is being dialled.
	conn *session
	dial *dial
	// wanted says that this end redials.
	wanted bool
	// awaited says that the handler has asked for something since the last
	// Down. Only then is a failed dial news.
	awaited bool
	// failures counts the connections and dials that ended since the last Up.
	failures int
	// dialError is why the latest dial since the last Up failed.
	dialError error
	// unreported counts the Downs that wait for Poll. Until they are told,
	// frames belong to a connection that is gone.
	unreported int
	// forgotten says that the link has left Endpoint.links. Only the event loop
	// sets it, and so may read it without the lock.
	forgotten bool

	// main carries the hellos, the keep-alives and whatever has no branch.
	main     *lane
	branches map[uint16]*lane
	// queued counts the bytes of all lanes, and congested says that Writable is owed.
	queued    int
	congested bool
}

// A session is a connection that has become its link's.
type session struct {
	route
	// remote is the hello that the other end sent on it.
	remote hello
	// opened is when a dial finished the transport's handshakes, before the hellos.
	opened time.Time
	heard  atomic.Bool
	// sinceHeard and sinceSent count ticks of watchSilence.
	sinceHeard, sinceSent int
}

func (e *Endpoint) linkTo(p Peer) *link {
	l := e.links[p]
	if l == nil {
		l = &link{peer: p}
		l.main = &lane{link: l}
		e.links[p] = l
	}
	return l
}

// bringUp gives a link that is down its connection.
func (e *Endpoint) bringUp(l *link, c connection, main pipe, remote hello) {
	s := &session{route: c, remote: remote}
	l.stopDial()
	stockBuffer()
	l.conn, l.failures, l.dialError, l.awaited = s, 0, nil, true
	e.post(event{kind: linkUp, link: l})

	e.workers.Go(func() { e.read(l, s, main, false) })
	switch e.branching {
	case pipePerStream, pipePerFrame:
		e.workers.Go(func() { e.readBranches(l, s) })
	case datagramPerMessage:
		e.workers.Go(func() { e.readDatagrams(l, s, c.(*quicConn)) })
	case onePipe:
	}
	l.main.sink = main
	e.startWriter(l.main)
	for _, branch := range l.branches {
		e.startWriter(branch)
	}
}

// bringDown ends a link's connection or dial, and all that waited for it.
func (e *Endpoint) bringDown(l *link) {
	e.reset(l)
	l.failures++
	if l.awaited {
		l.awaited = false
		l.unreported++
		e.post(event{kind: linkDown, link: l})
	}
	if l.wanted {
		e.startDial(l)
	}
}

// fail brings a link down, unless it has already left that session behind.
func (e *Endpoint) fail(l *link, s *session) {
	if l.conn == s {
		e.bringDown(l)
	}
}

// forget removes a link without a Down. Only the event loop calls it.
func (e *Endpoint) forget(l *link) {
	e.reset(l)
	e.noteRoom(l)
	l.forgotten = true
	delete(e.links, l.peer)
}

func (e *Endpoint) reset(l *link) {
	l.stopDial()
	if l.conn != nil {
		// Closing may wait for a goroutine that waits for the lock.
		e.workers.Go(l.conn.close)
		l.conn = nil
	}
	l.main.retire()
	for _, branch := range l.branches {
		branch.retire()
	}
	l.main, l.branches, l.queued = &lane{link: l}, nil, 0
}

// silenceTicks is how many times links are looked at in timeouts.giveUp.
const silenceTicks = 8

// watchSilence keeps idle connections alive and gives up on silent ones, above
// the transports so that all three behave alike. It counts ticks and not time,
// so that a process that was paused does not blame its peers.
func (e *Endpoint) watchSilence() {
	ticker := time.NewTicker(e.timeouts.giveUp / silenceTicks)
	defer ticker.Stop()
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-ticker.C:
		}
		e.mu.Lock()
		for _, l := range e.links {
			if l.conn != nil {
				e.countSilence(l)
			}
		}
		e.mu.Unlock()
	}
}

func (e *Endpoint) countSilence(l *link) {
	s := l.conn
	s.sinceHeard++
	s.sinceSent++
	// While the inbox is full, it is this end that does not listen.
	if s.heard.Swap(false) || e.inbox.full() {
		s.sinceHeard = 0
	}
	switch {
	case s.sinceHeard >= silenceTicks:
		e.bringDown(l)
	case s.sinceSent >= silenceTicks/2:
		s.sinceSent = 0
		b := l.main.flushed.reserve(frameHeaderSize)
		b.data = appendFrameHeader(b.data, keepAliveMark, 0)
		l.queued += frameHeaderSize
		e.startWriter(l.main)
	}
}

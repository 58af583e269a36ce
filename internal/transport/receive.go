package transport

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
)

// A Handler takes what [Endpoint.Poll] finds. It may call any method of the
// endpoint but Poll.
type Handler interface {
	// Frame's data is valid only during the call.
	Frame(p Peer, stream uint16, data []byte)
	// Up comes before the first frame of each connection.
	Up(p Peer)
	// Down says that a connection ended or could not be made. Any tail of what
	// was sent before the call may be lost, and none of it goes on the next
	// connection. A failed redial repeats it only after a Send or Connect.
	Down(p Peer)
	// Writable follows a true answer from [Endpoint.Congested].
	Writable(p Peer)
}

type eventKind uint8

const (
	framesRead eventKind = iota
	datagramRead
	linkUp
	linkDown
	linkWritable
)

type event struct {
	kind   eventKind
	link   *link
	frames *buffer
	// end is where the frames end in their flow, if there is a journal.
	end *cursor
	// serial is a datagram's. seen is nil where the transport itself discards repeats.
	serial uint32
	seen   seenSerials
}

// cost is about the memory that an event holds.
func (v event) cost() int {
	if v.frames == nil {
		return smallestSize
	}
	return cap(v.frames.data)
}

// The inbox holds the events that wait for Poll, in order.
type inbox struct {
	events []event
	cost   int
	room   sync.Cond
}

func (i *inbox) full() bool { return i.cost >= maxInbox }

// post adds an event. The caller holds the lock.
func (e *Endpoint) post(v event) {
	e.inbox.events = append(e.inbox.events, v)
	e.inbox.cost += v.cost()
	if len(e.inbox.events) == 1 {
		e.signalReady()
	}
}

func (e *Endpoint) signalReady() {
	select {
	case e.ready <- struct{}{}:
	default:
	}
}

// awaitRoom is how a slow handler slows its peers. The caller holds the lock.
func (e *Endpoint) awaitRoom() {
	for e.inbox.full() && !e.closed {
		e.inbox.room.Wait()
	}
}

// read queues a pipe's frames for as long as its session is the link's. Unless
// the pipe mayEnd, its end is that of the session.
func (e *Endpoint) read(l *link, s *session, from io.Reader, mayEnd bool) {
	frames := decoder{from: from, reading: &e.reading, heard: &s.heard}
	defer frames.close()
	var at, end *cursor
	if e.config.Journal != nil {
		at = newCursor(s.route, from)
	}
	for current := true; current; {
		batch, err := frames.next()
		if mayEnd && errors.Is(err, io.EOF) {
			return
		}
		if at != nil && err == nil {
			end = at.after(batch)
		}
		// After a short read the next would find nothing, so the event loop goes first.
		lone := err == nil && !mayEnd && len(batch.data) < smallestSize/2
		e.mu.Lock()
		e.awaitRoom()
		if err != nil {
			e.fail(l, s)
		}
		if current = l.conn == s; current {
			e.post(event{kind: framesRead, link: l, frames: batch, end: end})
		}
		e.mu.Unlock()
		if lone {
			runtime.Gosched()
		}
	}
}

// readBranches ends with its connection, whose main reader reports that.
func (e *Endpoint) readBranches(l *link, s *session) {
	for {
		branch, err := s.route.(brancher).acceptBranch()
		if err != nil {
			return
		}
		e.workers.Go(func() { e.read(l, s, branch, e.branching == pipePerFrame) })
		// A stream that has been read lets the peer open another.
		e.mu.Lock()
		e.awaitRoom()
		e.mu.Unlock()
	}
}

// Ready receives when Poll may have something to do.
func (e *Endpoint) Ready() <-chan struct{} { return e.ready }

// Poll hands h about one batch of what has arrived, and has Ready receive
// again if there is more.
func (e *Endpoint) Poll(h Handler) {
	e.takeEvents()
	for _, v := range e.polling {
		l := v.link
		switch {
		case v.kind == framesRead:
			e.deliver(h, v)
		case v.kind == datagramRead:
			e.countArrival(v)
			e.deliver(h, v)
		case v.kind == linkWritable:
			h.Writable(l.peer)
		case l.forgotten:
		case v.kind == linkUp:
			h.Up(l.peer)
		default:
			e.reportDown(h, l)
		}
	}
	clear(e.polling)
}

func (e *Endpoint) takeEvents() {
	e.mu.Lock()
	defer e.mu.Unlock()
	count, cost := 0, 0
	for ; count < len(e.inbox.events) && cost < batchSize; count++ {
		cost += e.inbox.events[count].cost()
	}
	e.polling = append(e.polling[:0], e.inbox.events[:count]...)
	e.inbox.events = slices.Delete(e.inbox.events, 0, count)
	e.inbox.cost -= cost
	e.inbox.room.Broadcast()
	if len(e.inbox.events) > 0 {
		e.signalReady()
	}
}

func (e *Endpoint) deliver(h Handler, v event) {
	l, batch := v.link, v.frames
	for rest := batch.data; len(rest) > 0 && !l.forgotten; {
		stream, data, after, keepAlive := cutFrame(rest)
		if v.end != nil {
			e.config.Journal.Reading = v.end.before(after)
		}
		if !keepAlive {
			h.Frame(l.peer, stream, data)
		}
		rest = after
	}
	batch.release()
}

func (e *Endpoint) reportDown(h Handler, l *link) {
	e.mu.Lock()
	if l.unreported--; l.unreported == 0 {
		e.noteRoom(l)
		if l.conn == nil && l.dial == nil {
			// A peer that came and went leaves nothing behind.
			e.forget(l)
		}
	}
	e.mu.Unlock()
	h.Down(l.peer)
}

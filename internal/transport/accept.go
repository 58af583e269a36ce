package transport

import (
	"context"
	"io"
	"time"
)

func (e *Endpoint) acceptAll() {
	for e.ctx.Err() == nil {
		c, err := e.dialler.accept(e.ctx)
		e.noteAccept(err)
		switch {
		case err != nil:
			// Most likely descriptors ran out, and some will come back.
			pause(e.ctx, firstBackoff)
		case e.greeting.Load() >= maxGreeting:
			c.close()
		default:
			e.greeting.Add(1)
			e.workers.Go(func() {
				defer e.greeting.Add(-1)
				if !e.welcome(c) {
					c.close()
				}
			})
		}
	}
}

// welcome reads a hello and answers it. It says whether c became a link's.
func (e *Endpoint) welcome(c connection) bool {
	ctx, cancel := context.WithTimeout(e.ctx, e.timeouts.handshake)
	defer cancel()
	keep := context.AfterFunc(ctx, c.close)
	defer keep()

	main, err := c.open(ctx)
	if err != nil {
		return false
	}
	greeting, err := readHello(main)
	if err != nil || greeting.declined || greeting.from == e.config.Self || !c.mayBe(greeting.from) {
		return false
	}
	if greeting.system != Peer(e.system.Load()) {
		return false
	}
	if e.admit(c, main, greeting) {
		return true
	}
	// Closing at once could lose the answer, so the dialler closes first.
	if main.write(hello{declined: true, from: e.config.Self}.appendTo(nil)) == nil {
		_, _ = io.CopyN(io.Discard, main, 1)
	}
	return false
}

// admit decides whether a connection becomes its link's.
//
// No frame is sent until the acceptor has agreed, so none is lost with a
// connection that is declined. If two hellos cross, the lower peer's wins. A
// hello that is newer than the link's connection shows that the peer has lost
// that connection, or restarted.
func (e *Endpoint) admit(c connection, main pipe, greeting hello) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.awaitRoom()
	if e.closed || e.links[greeting.from] == nil && len(e.links) >= maxLinks {
		return false
	}
	l := e.linkTo(greeting.from)
	switch {
	case l.dial != nil && l.dial.greeted && e.config.Self < l.peer && !e.greetedTheDead(l.dial, greeting):
		l.dial.outlasted++
		return false
	case l.conn != nil && greeting.precedes(l.conn.remote):
		return false
	case l.conn != nil:
		e.bringDown(l)
	}

	answer := newBuffer(helloSize)
	answer.data = e.newHello().appendTo(answer.data)
	// It is counted first, since take may fill or release its buffer.
	l.queued += len(answer.data)
	first := queue{answer}
	first.take(&l.main.flushed)
	l.main.flushed = first
	e.bringUp(l, c, main, greeting)
	return true
}

// greetedTheDead says that a dial's hello has probably gone to an earlier incarnation of the peer that now greets.
// QUIC would wait for that answer until its handshake timed out, since nothing resets a handshake.
func (e *Endpoint) greetedTheDead(d *dial, greeting hello) bool {
	// A slow host delays both ends alike, so time alone proves nothing.
	const manyDials = 3
	return greeting.incarnation > 0 && d.outlasted >= manyDials && time.Since(d.opened) > 2*e.config.RoundTrip+longestBackoff
}

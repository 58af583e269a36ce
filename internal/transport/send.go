package transport

// A lane is what one connection has to send on one pipe. Endpoint.mu guards it.
type lane struct {
	link *link
	// staged waits for Flush, since a node's observations must leave before
	// the frames that follow them. flushed waits for the connection.
	staged, flushed queue
	// sink is nil until the link is up, and on a branch until its first write.
	sink sink
	// writing says that someone is using sink.
	writing bool
}

func (n *lane) retire() {
	n.staged.drop()
	n.flushed.drop()
}

// Send queues header and body as one frame for the next Flush, and dials p if
// the link is down. It copies both. A datagram that is too large, or that finds its
// QUIC connection congested, is dropped.
func (e *Endpoint) Send(p Peer, stream uint16, header, body []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	l := e.linkTo(p)
	size := len(header) + len(body)
	if e.maxDatagram > 0 {
		e.datagrams.Sent++
		if size > e.maxDatagram || e.dialler != nil && l.queued >= congestedAt {
			return
		}
	}
	if l.unreported > 0 {
		return
	}
	l.awaited = true
	if size > MaxFrameSize || l.queued+size > maxQueued && e.dialler != nil {
		e.bringDown(l)
		return
	}
	if l.conn == nil {
		l.wanted = true
		e.startDial(l)
	}

	n := e.laneFor(l, stream)
	if len(n.staged) == 0 {
		e.dirty = append(e.dirty, n)
	}
	b := n.staged.reserve(frameHeaderSize + size)
	b.data = append(append(appendFrameHeader(b.data, uint32(size), stream), header...), body...)
	l.queued += frameHeaderSize + size
}

func (e *Endpoint) laneFor(l *link, stream uint16) *lane {
	switch {
	case e.branching == onePipe, e.branching == pipePerStream && stream == 0:
		return l.main
	case e.branching != pipePerStream:
		stream = 0 // One sink parts all frames.
	}
	if l.branches == nil {
		l.branches = map[uint16]*lane{}
	}
	if l.branches[stream] == nil {
		l.branches[stream] = &lane{link: l}
	}
	return l.branches[stream]
}

// Congested says that a sender should wait, and if so Writable will follow. It
// is also true from a break until its Down, while frames would be dropped.
func (e *Endpoint) Congested(p Peer) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	l := e.links[p]
	if l == nil || l.queued < congestedAt && l.unreported == 0 {
		return false
	}
	l.congested = true
	return true
}

// noteRoom posts Writable, if it is owed and due.
func (e *Endpoint) noteRoom(l *link) {
	if l.congested && l.queued <= writableAt {
		l.congested = false
		e.post(event{kind: linkWritable, link: l})
	}
}

// Flush lets go of the frames sent since the last call. None leaves before it.
func (e *Endpoint) Flush() {
	if len(e.dirty) == 0 {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, n := range e.dirty {
		n.flushed.take(&n.staged)
		e.writeNow(n)
		e.startWriter(n)
	}
	clear(e.dirty)
	e.dirty = e.dirty[:0]
}

// writeNow writes what it can without blocking, which spares most frames the
// hand-over to a goroutine. It lets go of the lock while it writes.
func (e *Endpoint) writeNow(n *lane) {
	s := n.link.conn
	for n.sink != nil && !n.writing && len(n.flushed) > 0 {
		b := n.flushed.pop()
		n.writing = true
		e.mu.Unlock()
		taken, done := n.sink.offer(b.data)
		e.mu.Lock()
		if !done {
			e.handOver(n, s, b, taken)
			return
		}
		n.writing = false
		e.wrote(n.link, s, b)
	}
}

// startWriter sees that a lane's flushed frames are on their way, if it is up.
func (e *Endpoint) startWriter(n *lane) {
	if s := n.link.conn; s != nil && !n.writing && len(n.flushed) > 0 {
		n.writing = true
		e.handOver(n, s, n.flushed.pop(), 0)
	}
}

// handOver starts a goroutine that writes b from an offset, and then the lane
// until it is empty.
func (e *Endpoint) handOver(n *lane, s *session, b *buffer, from int) {
	e.workers.Add(1)
	go e.drain(n, s, b, from)
}

func (e *Endpoint) drain(n *lane, s *session, b *buffer, from int) {
	defer e.workers.Done()
	e.mu.Lock()
	defer e.mu.Unlock()
	for to := n.sink; ; b, from = n.flushed.pop(), 0 {
		e.mu.Unlock()
		var err error
		if to == nil {
			to, err = s.route.(brancher).openBranch(e.branching)
		}
		if err == nil {
			err = to.write(b.data[from:])
		}
		e.mu.Lock()

		e.wrote(n.link, s, b)
		if err != nil {
			e.fail(n.link, s)
		}
		if len(n.flushed) == 0 {
			n.sink, n.writing = to, false
			return
		}
	}
}

func (e *Endpoint) wrote(l *link, s *session, b *buffer) {
	if l.conn == s {
		s.sinceSent = 0
		l.queued -= len(b.data)
		e.noteRoom(l)
	}
	b.release()
}

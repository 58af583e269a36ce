package sim

import "time"

const (
	redialPause = 100 * time.Millisecond
	// dialTimeout is how long a dial goes unanswered before it fails.
	dialTimeout = 10 * time.Second
)

// An end is one node's idea of its connection to another.
type end struct {
	// connection is 0 while there is none.
	connection int
	// wanted says that a connection should be made, and dialling that the
	// agenda holds the outcome of an attempt.
	wanted, dialling bool
	wantedSince      time.Duration
	writablePending  bool
}

// dial makes an attempt, which takes a round trip, after a pause.
func (w *world) dial(p *pipe, pause time.Duration) {
	if w.spec.Setup.Delivery.Lossy {
		w.touch(p)
		return
	}
	if p.connection != 0 {
		return
	}
	if !p.wanted {
		p.wanted, p.wantedSince = true, w.now
	}
	if !p.dialling {
		p.dialling = true
		at := w.now + pause + p.delay + p.back.delay + w.disorder()
		w.agenda.add(event{at: at, kind: eventDial, process: w.hosts[p.from].process, pipe: p})
	}
}

func (w *world) finishDial(p *pipe) {
	if w.spec.Setup.Delivery.Lossy {
		w.raise(p)
		return
	}
	answered := !p.cut && !p.back.cut
	peer := &w.hosts[p.to]
	switch {
	case !p.wanted:
	case answered && peer.process != nil && !peer.process.paused:
		w.establish(p)
	case answered && peer.process == nil && peer.refuses, w.now-p.wantedSince >= dialTimeout:
		w.lose(p, redialPause)
	}
	p.dialling = false
	if p.wanted {
		w.dial(p, redialPause)
	}
}

func (w *world) establish(p *pipe) {
	if p.back.connection != 0 {
		w.lose(p.back, redialPause)
	}
	w.join(p)
	for _, side := range []*pipe{p, p.back} {
		process := w.hosts[side.from].process
		w.transcribe("%d has a link to %d", side.from, side.to)
		process.ready().PeerUp(process, side.to)
	}
}

// join gives both ends a new connection.
func (w *world) join(p *pipe) {
	w.connections++
	for _, side := range []*pipe{p, p.back} {
		side.connection, side.wanted = w.connections, false
		for _, message := range side.unsent {
			message.connection = side.connection
			w.launch(side, message)
		}
		side.unsent = nil
	}
}

// forget clears the sender's end, except for an attempt under way.
func (p *pipe) forget() {
	p.count(-1, p.unsent...)
	p.unsent, p.end = nil, end{dialling: p.dialling}
}

// lose tells a sender that its connection, or its dial, has failed. It dials again after the pause.
func (w *world) lose(p *pipe, pause time.Duration) {
	p.forget()
	w.dial(p, pause)
	process := w.hosts[p.from].process
	process.Tally.BrokenLinks++
	w.transcribe("%d loses its link to %d", p.from, p.to)
	handlers := process.ready()
	process.Breaking()
	handlers.PeerDown(process, p.to)
}

// hangUp ends a connection from one side, which tells the other.
func (w *world) hangUp(p *pipe) {
	if w.stalled(p) && !w.spec.Setup.Delivery.Lossy {
		p.keepFirst(0)
	}
	if p.connection != 0 && !w.spec.Setup.Delivery.Lossy {
		w.launch(p, parcel{connection: p.connection, closing: true})
	}
	p.forget()
}

// sever ends a connection for both sides. What either sends before it hears
// follows the closing parcel, and so never arrives after a gap.
func (w *world) sever(p *pipe) {
	w.launch(p, parcel{connection: p.connection, closing: true})
	w.launch(p.back, parcel{connection: p.connection, closing: true})
}

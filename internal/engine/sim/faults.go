package sim

import (
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
)

func (w *world) SnapshotCounters([]node.ID) {}

func (w *world) Kill(id node.ID, silent bool) {
	w.transcribe("%d dies", id)
	h := &w.hosts[id]
	h.process, h.refuses = nil, !silent
	for _, peer := range h.peers {
		p := h.pipes[peer]
		w.loseTail(p)
		if !silent {
			w.hangUp(p)
		}
		p.forget()
		p.dialling = false
		w.schedule(p.back)
	}
}

// Stop is a kill, since a state machine has no way to shut down.
func (w *world) Stop(id node.ID) { w.Kill(id, false) }

func (w *world) Reset(a, b node.ID, _ uint16) {
	for _, p := range []*pipe{w.pipe(a, b), w.pipe(b, a)} {
		if p.back.connection != 0 {
			w.transcribe("%d -> %d is reset", p.from, p.to)
			p.keepFirst(0)
			p.parcels, p.scheduled = append(p.parcels, parcel{due: w.now, connection: p.back.connection, closing: true, reset: true}), false
			w.schedule(p)
		}
	}
}

// Skew and CutPort never happen, since a state machine has neither a wall clock nor ports.
func (*world) Skew(node.ID, time.Duration)            {}
func (*world) CutPort(_, _ node.ID, _ uint16, _ bool) {}

func (w *world) loseTail(p *pipe) {
	if w.options.LoseTails && !w.spec.Setup.Delivery.Lossy {
		p.keepFirst(w.random.IntN(len(p.parcels) + 1))
	}
}

func (w *world) Respawn(id node.ID, incarnation int) error {
	w.spawn(id, incarnation)
	return nil
}

func (w *world) Rejoin(id node.ID) {
	w.transcribe("%d restarts", id)
	w.agenda.add(event{at: w.now, kind: eventStart, process: w.hosts[id].process})
	for _, peer := range w.neighbours[id] {
		w.dial(w.pipe(id, peer), 0)
	}
}

func (w *world) Pause(id node.ID) {
	w.transcribe("%d pauses", id)
	w.hosts[id].process.paused = true
}

func (w *world) Resume(id node.ID) {
	w.transcribe("%d resumes", id)
	h := &w.hosts[id]
	h.process.paused = false
	for _, e := range h.process.deferred {
		e.at = w.now
		w.agenda.restore(e)
	}
	h.process.deferred = nil
	for _, peer := range h.peers {
		p := h.pipes[peer]
		w.resend(p.back, w.disorder())
		if p.writablePending && !p.scheduled {
			p.scheduled = true
			p.arrival = w.agenda.add(event{at: w.now, kind: eventArrival, pipe: p})
		}
	}
}

func (w *world) Cut(from, to node.ID, cut bool) {
	p := w.pipe(from, to)
	p.directCut = cut
	w.updateCut(p)
}

func (w *world) updateCut(p *pipe) {
	from, to, cut := p.from, p.to, p.directCut || p.routeCut
	if cut == p.cut {
		return
	}
	p.cut = cut
	switch {
	case w.spec.Setup.Delivery.Lossy:
		w.transcribe("%d -> %d loses all datagrams: %t", from, to, cut)
	case !cut:
		w.transcribe("%d -> %d heals", from, to)
		w.resend(p, p.delay+w.disorder())
	case w.options.LoseTails && p.connection != 0 && w.random.IntN(2) == 0:
		w.transcribe("%d -> %d is cut, and its connection ends", from, to)
		w.loseTail(p)
		w.sever(p)
	default:
		w.transcribe("%d -> %d is cut", from, to)
	}
}

func (w *world) SetLink(from, to node.ID, model link.Model) {
	p := w.pipe(from, to)
	p.directDelay = model.Delay
	w.followRoute(p)
}

package sim

import (
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
)

// Bounds on what waits in a stalled pipe, of the order of the transports'. A
// flowing pipe has none, as its bandwidth is unlimited.
const (
	congestedBytes = 256 << 10
	overflowBytes  = 64 << 20
)

// A pipe is one direction between two nodes, and the sender's end of their
// connection. As with a reliable transport, a cut holds parcels and loses none,
// unless they are datagrams.
type pipe struct {
	from, to node.ID
	back     *pipe
	// delay and cut follow from those of the direct link and of the route through any graph.
	delay, directDelay       time.Duration
	cut, directCut, routeCut bool

	parcels []parcel // in flight, in order
	// unsent waits for the next connection.
	unsent []parcel
	// bytes and foreground count over both.
	bytes, foreground int
	// scheduled says that the agenda holds an arrival for this pipe.
	scheduled bool
	// arrival is the order of that event. Any other is stale.
	arrival uint64

	end
}

// A parcel is a message, or the end of a connection.
type parcel struct {
	due        time.Duration
	connection int
	// closing ends the connection, and reset says that a fault did so.
	closing, reset bool
	message        node.Message
	stamp          eventloop.Stamp
	foreground     bool
}

func (w *world) pipe(from, to node.ID) *pipe {
	if p := w.hosts[from].pipes[to]; p != nil {
		return p
	}
	out, back := w.addPipe(from, to), w.addPipe(to, from)
	out.back, back.back = back, out
	return out
}

func (w *world) addPipe(from, to node.ID) *pipe {
	p := &pipe{from: from, to: to, directDelay: w.spec.Network.Direct(int(from), int(to)).Delay}
	w.followRoute(p)
	p.cut = p.routeCut
	h := &w.hosts[from]
	if h.pipes == nil {
		h.pipes = map[node.ID]*pipe{}
	}
	h.pipes[to], h.peers = p, append(h.peers, to)
	return p
}

func (p *pipe) count(sign int, parcels ...parcel) {
	for i := range parcels {
		p.bytes += sign * len(parcels[i].message.Data)
		if parcels[i].foreground {
			p.foreground += sign
		}
	}
}

// keepFirst loses all but the first parcels in flight.
func (p *pipe) keepFirst(parcels int) {
	p.count(-1, p.parcels[parcels:]...)
	p.parcels = p.parcels[:parcels]
}

func (w *world) send(p *pipe, message parcel) {
	if w.spec.Setup.Delivery.Lossy {
		w.sendDatagram(p, message)
		return
	}
	p.count(+1, message)
	if p.connection == 0 {
		p.unsent = append(p.unsent, message)
		w.dial(p, 0)
		return
	}
	message.connection = p.connection
	w.launch(p, message)
	if p.bytes > overflowBytes && w.stalled(p) {
		p.keepFirst(0)
		w.sever(p)
	}
}

func (w *world) launch(p *pipe, item parcel) {
	item.due = w.now + p.delay + w.disorder()
	p.parcels = append(p.parcels, item)
	if w.spec.Setup.Delivery.Unordered {
		w.overtake(p)
	}
	w.schedule(p)
}

func (w *world) stalled(p *pipe) bool {
	receiver := w.hosts[p.to].process
	return p.cut && !w.spec.Setup.Delivery.Lossy || receiver != nil && receiver.paused
}

func (w *world) congested(p *pipe) bool {
	congested := !w.spec.Setup.Delivery.Lossy && p.bytes >= congestedBytes && (p.connection == 0 || w.stalled(p))
	p.writablePending = p.writablePending || congested
	return congested
}

func (w *world) schedule(p *pipe) {
	if !p.scheduled && len(p.parcels) > 0 && !w.stalled(p) {
		p.scheduled = true
		p.arrival = w.agenda.add(event{at: max(w.now, p.parcels[0].due), kind: eventArrival, pipe: p})
	}
}

// arrive delivers a pipe's first parcel, if it still can.
func (w *world) arrive(p *pipe) {
	p.scheduled = false
	if len(p.parcels) > 0 && p.parcels[0].due <= w.now && !w.stalled(p) {
		first := p.parcels[0]
		p.parcels[0] = parcel{}
		p.parcels = p.parcels[1:]
		p.count(-1, first)
		w.deliver(p, first)
	}
	w.release(p)
	w.schedule(p)
}

// resend lets a pipe that was stalled flow again, after a while.
func (w *world) resend(p *pipe, after time.Duration) {
	if len(p.parcels) > 0 {
		p.parcels[0].due = max(p.parcels[0].due, w.now+after)
	}
	w.schedule(p)
}

// release calls Writable on a sender that was told of congestion, once that is over.
func (w *world) release(p *pipe) {
	if sender := w.hosts[p.from].process; p.writablePending && p.bytes < congestedBytes && !sender.paused {
		p.writablePending = false
		sender.ready().Writable(sender, p.to)
	}
}

func (w *world) deliver(p *pipe, item parcel) {
	receiver := w.hosts[p.to].process
	lossy := w.spec.Setup.Delivery.Lossy
	switch {
	case lossy && (receiver == nil || p.cut):
		w.lost++
	case lossy:
		w.raise(p.back)
		w.receive(receiver, p, item)
	case receiver == nil:
	case item.connection != p.back.connection:
		if !item.closing && item.connection == p.connection {
			w.launch(p.back, parcel{connection: item.connection, closing: true}) // A reset.
		}
	case item.reset:
		w.lose(p.back, 0) // Both nodes are there, so the ideal wastes no time.
	case item.closing:
		w.lose(p.back, redialPause)
	default:
		w.receive(receiver, p, item)
	}
}

func (w *world) receive(receiver *process, p *pipe, item parcel) {
	if w.transcribing() {
		w.transcribe("%d -> %d %s", p.from, p.to, w.spec.Workload.Messages[item.message.Kind].Name)
	}
	receiver.start()
	receiver.Receiving(item.stamp)
	receiver.handlers.Receive(receiver, p.from, item.message)
	// A protocol that kept the bytes must fail here as it would in a process.
	clear(item.message.Data)
}

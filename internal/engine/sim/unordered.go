package sim

// sendDatagram needs no connection. A cut loses the datagram, and so does a dead receiver.
func (w *world) sendDatagram(p *pipe, message parcel) {
	w.touch(p)
	if p.cut {
		w.lost++
		return
	}
	p.count(+1, message)
	w.launch(p, message)
}

// touch brings up the sender's end of a link that carries datagrams, which takes no handshake.
func (w *world) touch(p *pipe) {
	if p.connection == 0 && !p.dialling {
		p.dialling = true
		w.agenda.add(event{at: w.now, kind: eventDial, process: w.hosts[p.from].process, pipe: p})
	}
}

// raise tells the sender that such a link is up, unless it knows.
func (w *world) raise(p *pipe) {
	p.dialling = false
	if p.connection != 0 {
		return
	}
	p.connection = 1
	process := w.hosts[p.from].process
	w.transcribe("%d has a link to %d", p.from, p.to)
	process.ready().PeerUp(process, p.to)
}

// overtake moves the last parcel of a pipe ahead of the messages that are due later.
func (w *world) overtake(p *pipe) {
	i := len(p.parcels) - 1
	for ; i > 0 && p.parcels[i].due < p.parcels[i-1].due && !p.parcels[i].closing && !p.parcels[i-1].closing; i-- {
		p.parcels[i], p.parcels[i-1] = p.parcels[i-1], p.parcels[i]
	}
	if i == 0 {
		p.scheduled = false // The agenda's arrival is for a later time.
	}
}

// neverRead counts the datagrams that are on their way to a node that will not take them.
func (w *world) neverRead() (count int64) {
	for _, h := range w.hosts {
		for _, p := range h.pipes {
			if p.cut || w.hosts[p.to].process == nil || w.stalled(p) {
				count += int64(len(p.parcels))
			}
		}
	}
	return count
}

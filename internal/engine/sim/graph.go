package sim

import (
	"github.com/lossybench/lossybench/internal/network/link"
)

func (w *world) SetGraph(actual, known *link.Graph) {
	w.actual, w.known = actual, known
	for i := range w.hosts {
		for _, peer := range w.hosts[i].peers {
			p := w.hosts[i].pipes[peer]
			w.followRoute(p)
			w.updateCut(p)
		}
	}
}

// followRoute gives a pipe the delay of its direct link and of its route through any graph.
func (w *world) followRoute(p *pipe) {
	p.delay = p.directDelay
	if w.known == nil {
		return
	}
	delay, open := w.actual.Follow(w.known.Route(int(p.from), int(p.to)))
	p.delay, p.routeCut = p.delay+delay, !open
}

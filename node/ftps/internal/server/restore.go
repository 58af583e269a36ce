package server

import (
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// restoring is the time after the servers have started with no table. Clients
// that outlived the last one put their topics back, and until they have had
// three chances, no newcomer can get another group for one of those topics.
type restoring struct {
	active bool
	// found says that the gossip service answers, so that clients can find this server.
	found bool
	since int
}

func (s *Server) awaitRestores() {
	s.restoring.active, s.restoring.since = s.config.Restores, s.hub.Ticks
}

func (s *Server) onHints(data []byte) {
	var hints gossip.Hints
	if !s.hub.Decode(data, &hints) {
		return
	}
	if hints.Group == wire.Stores {
		s.onStores(hints)
		return
	}
	r := &s.restoring
	if !r.found {
		r.found, r.since = true, s.hub.Ticks
	}
	if r.active && hints.Complete && !hints.Clients {
		r.active = false
		s.serve()
	}
}

func (s *Server) watchRestores() {
	if r := &s.restoring; r.active && r.found && s.hub.Ticks-r.since > s.hub.TimeoutTicks*3/2 {
		r.active = false
		s.serve()
	}
}

package server

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// maxLearned bounds the topics that one account adds, since each waits for the disk.
const maxLearned = 64

// A storeWatch is what the coordinator knows of the stores. It copies their topics into
// the table, and then adds the entry that names their log. From then on, clients use
// only that log, and a store of another log is told to stop.
type storeWatch struct {
	stores []node.ID
	// complete says that the gossip service has had time to hear of every store.
	complete bool
	// logs holds what each of the stores has answered.
	logs map[node.ID]durable.LogID
	// topics counts the log's topics once all are delivered, and then synced is set.
	topics int
	synced bool
}

func (s *Server) coordinates() bool { return s.replica.standing == majority && s.replica.leads() }

// log is 0 until a majority of the servers holds its name.
func (s *Server) log() durable.LogID {
	index, held := s.replica.table.Find(directory.LogTopic)
	if !held || index >= s.replica.delivered {
		return 0
	}
	return s.replica.table.Entries()[index].Log
}

// unsure says that a topic which the table lacks may be durable.
func (s *Server) unsure() bool {
	if !s.config.AsksStores || s.log() != 0 {
		return false
	}
	return !s.watch.allKeep(0)
}

// allKeep says that every store has answered, and that none has another log than this one.
func (w *storeWatch) allKeep(log durable.LogID) bool {
	return w.complete && !slices.ContainsFunc(w.stores, func(id node.ID) bool {
		kept, answered := w.logs[id]
		return !answered || kept != 0 && kept != log
	})
}

// watchStores runs in each tick.
func (s *Server) watchStores() {
	if !s.config.AsksStores || !s.coordinates() {
		s.watch = storeWatch{}
	} else if !s.watch.synced || s.hub.Ticks%max(s.hub.TimeoutTicks/2, 1) == 0 {
		s.hub.Repeat(s.config.Gossip, wire.Locate, wire.Stores, &gossip.Locate{Group: wire.Stores})
		if s.log() != 0 {
			s.hub.Repeat(s.config.Gossip, wire.Advert, wire.Stores, &gossip.Advert{Group: wire.Stores, Token: gossip.Founded})
		}
	}
}

func (s *Server) onStores(hints gossip.Hints) {
	w := &s.watch
	logs := map[node.ID]durable.LogID{}
	for _, id := range hints.Nodes {
		if log, answered := w.logs[id]; answered {
			logs[id] = log
		}
		s.hub.Repeat(id, wire.Audit, wire.Stores, &durable.Audit{Log: s.log(), Topics: w.topics})
	}
	w.stores, w.complete, w.logs = hints.Nodes, hints.Complete, logs
	s.serve()
}

func (s *Server) onAccount(from node.ID, data []byte) {
	var a durable.Account
	if !s.coordinates() || !slices.Contains(s.watch.stores, from) || !s.hub.Decode(data, &a) {
		return
	}
	s.watch.logs[from] = a.Log
	_, named := s.replica.table.Find(directory.LogTopic)
	if a.State == durable.Leading && (a.Log == s.log() || !named && s.watch.allKeep(a.Log)) {
		s.learn(&a)
	}
	s.serve()
}

// learn takes the leading store's account of the right log.
func (s *Server) learn(a *durable.Account) {
	r, learned := &s.replica, 0
	for _, t := range a.Topics {
		entry := directory.DurableEntry(t.Topic)
		if t.Topic == directory.LogTopic || !r.table.Fits(entry) {
			continue
		}
		if learned == maxLearned {
			return
		}
		r.create(entry)
		learned++
	}
	entry := directory.DurableEntry(directory.LogTopic)
	entry.Log = a.Log
	if r.table.Fits(entry) {
		r.create(entry)
	}
	if r.delivered == r.table.Len() {
		s.watch.topics, s.watch.synced = max(s.watch.topics, len(a.Topics)), true
	}
}

package load

import (
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/server"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A recordedServer is a server that writes its history.
type recordedServer struct {
	*server.Server
	historyWriter
	topics int
}

func newRecordedServer(c Config) *recordedServer {
	s := &recordedServer{topics: c.Topics}
	s.Server = server.New(server.Config{Timing: c.Timing, Gossip: c.Gossip(), Servers: c.Servers, Groups: c.Groups, AnyLookups: c.AnyLookups}, s)
	return s
}

func (s *recordedServer) Start(env node.Env) {
	s.env = env
	s.Server.Start(env)
}

func (s *recordedServer) Install(g wire.Group, v wire.View) {
	s.write(&history.Install{Group: g, View: v})
}
func (s *recordedServer) Notify(g wire.Group, e wire.Event) {
	s.write(&history.Event{Group: g, Event: e})
}
func (s *recordedServer) Adopt(entries []directory.Entry) { s.change(history.Adopt, entries...) }
func (s *recordedServer) Hold(entry directory.Entry)      { s.change(history.Hold, entry) }
func (s *recordedServer) Commit(entry directory.Entry)    { s.change(history.Commit, entry) }

func (s *recordedServer) change(change history.Change, entries ...directory.Entry) {
	state := history.State{Change: change}
	for _, e := range entries {
		state.Entries = append(state.Entries, history.Entry{Topic: topicNumber(e.Topic, s.topics), Group: e.Group()})
	}
	s.write(&state)
}

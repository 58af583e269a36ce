package load

import (
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/server"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A witnessed is a server that writes its history.
type witnessed struct {
	*server.Server
	pen
	topics int
}

func newWitnessed(c Config) *witnessed {
	w := &witnessed{topics: c.Topics}
	w.Server = server.New(server.Config{Timing: c.Timing, Gossip: c.Gossip(), Servers: c.Servers, Groups: c.Groups, AnyLookups: c.AnyLookups}, w)
	return w
}

func (w *witnessed) Start(env node.Env) {
	w.env = env
	w.Server.Start(env)
}

func (w *witnessed) Install(g wire.Group, v wire.View) { w.write(&history.Install{Group: g, View: v}) }
func (w *witnessed) Notify(g wire.Group, e wire.Event) { w.write(&history.Event{Group: g, Event: e}) }
func (w *witnessed) Adopt(entries []directory.Entry)   { w.change(history.Adopt, entries...) }
func (w *witnessed) Hold(entry directory.Entry)        { w.change(history.Hold, entry) }
func (w *witnessed) Commit(entry directory.Entry)      { w.change(history.Commit, entry) }

func (w *witnessed) change(change history.Change, entries ...directory.Entry) {
	state := history.State{Change: change}
	for _, e := range entries {
		state.Entries = append(state.Entries, history.Entry{Topic: topicNumber(e.Topic, w.topics), Group: e.Group()})
	}
	w.write(&state)
}

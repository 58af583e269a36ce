// Package server is an FTPS server: it keeps a replica of T and G (uniform.go)
// and answers clients from it. It never carries a publication.
package server

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/group"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const (
	// MaxServers is the most that can be configured.
	MaxServers = 15
	// maxPending bounds the requests that wait. Others are dropped, and asked again.
	maxPending = 4096
)

// Config describes a server.
type Config struct {
	Timing wire.Timing
	Gossip node.ID
	// Servers is the configured number, of which a majority creates topics.
	Servers int
	// Groups is the paper's N.
	Groups int
	// AnyLookups lets every server answer for the topics that it knows.
	AnyLookups bool
	// Restores says that clients register their open topics again and again.
	Restores bool
	// AsksStores says that stores may have topics which the table lacks.
	AsksStores bool
}

// An EventSink is told what a server does, before any other process can learn of it.
type EventSink interface {
	Install(wire.Group, wire.View)
	Notify(wire.Group, wire.Event)
	// Adopt gives the state with which a majority view starts.
	Adopt([]directory.Entry)
	// Hold gives an entry that follows the state, and Commit one that is
	// delivered.
	Hold(directory.Entry)
	Commit(directory.Entry)
}

// A Server is the protocol of one server process.
type Server struct {
	config    Config
	hub       *group.Hub
	replica   replica
	pending   []*request
	restoring restoring
	watch     storeWatch
}

type request struct {
	directory.Request
	from  node.ID
	since int
	// roll is the roll call, of view, that must be answered before a denial.
	roll int
	view wire.ViewID
	// told is the last verdict that did not end the request.
	told directory.Verdict
}

// New returns a server that knows nothing.
func New(config Config, events EventSink) *Server {
	s := &Server{config: config}
	s.replica = replica{configured: config.Servers, events: events, changed: s.serve, startedOver: s.awaitRestores}
	return s
}

// Start implements [node.Protocol].
func (s *Server) Start(env node.Env) {
	s.hub = group.NewHub(env, s.config.Timing, s.config.Gossip)
	s.hub.ResumeAfter(s.replica.kept.counter)
	s.replica.self = s.hub.Self()
	s.replica.group = s.hub.Join(wire.Servers, stack.Servers(), &s.replica)
}

// Receive implements [node.Protocol].
func (s *Server) Receive(_ node.Env, from node.ID, m node.Message) {
	if m.Kind == wire.Hints && from == s.config.Gossip {
		s.onHints(m.Data)
	}
	if m.Kind == wire.Account {
		s.onAccount(from, m.Data)
		return
	}
	if m.Kind != wire.Request {
		s.hub.Receive(from, m)
		return
	}
	r := &request{from: from, since: s.hub.Ticks}
	if !s.hub.Decode(m.Data, &r.Request) {
		return
	}
	s.pending = slices.DeleteFunc(s.pending, func(old *request) bool { return old.from == from && old.ID == r.ID })
	if !s.settle(r) && len(s.pending) < maxPending {
		s.pending = append(s.pending, r)
	}
}

func (s *Server) serve() { s.pending = slices.DeleteFunc(s.pending, s.settle) }

// settle answers a request, or does what brings its answer nearer.
func (s *Server) settle(r *request) (answered bool) {
	replica := &s.replica
	index, held := replica.table.Find(r.Topic)
	switch {
	case held && index < replica.delivered && (replica.leads() || s.config.AnyLookups || replica.standing == minority):
		reply := directory.Reply{Verdict: directory.Found, Entry: replica.table.Entries()[index], Log: s.log()}
		if r.Intent == directory.Announce && r.Stack != reply.Entry.Stack {
			reply.Verdict = directory.OtherQoS
		}
		return s.reply(r, reply)
	case replica.standing == undecided:
	case replica.standing == minority:
		return s.reply(r, directory.Reply{Verdict: directory.NoMajority})
	case !replica.leads() && (!s.config.AnyLookups || r.Intent != directory.Await):
		return s.reply(r, directory.Reply{Verdict: directory.Redirect, Coordinator: replica.view.Members[0].Node})
	case held:
	case r.Intent == directory.Restore:
		entry := directory.Entry{Topic: r.Topic, Number: r.Number, Stack: r.Stack}
		if r.Number > s.config.Groups && !r.Stack.IsDurable() || !replica.table.Fits(entry) {
			return s.reply(r, directory.Reply{Verdict: directory.Full})
		}
		replica.create(entry)
	case s.restoring.active && r.Intent != directory.Await:
	case s.unsure() && !r.Stack.IsDurable():
		s.tell(r, directory.Unsure)
	case r.Intent == directory.Announce:
		s.tellWaiting(r.Topic)
		entry, ok := replica.table.Place(r.Topic, r.Stack, s.config.Groups)
		if !ok {
			return s.reply(r, directory.Reply{Verdict: directory.Full})
		}
		replica.create(entry)
	case r.Intent == directory.Await:
		s.tell(r, directory.Awaited)
	case r.roll == 0 || r.view != replica.view.ID:
		// A coordinator that was replaced unawares must not deny its successor's topics.
		r.roll, r.view = replica.callRoll(), replica.view.ID
	case replica.answered(r.roll):
		return s.reply(r, directory.Reply{Verdict: directory.Unknown})
	}
	return false
}

// tell says once why a request waits.
func (s *Server) tell(r *request, verdict directory.Verdict) {
	if r.told != verdict {
		r.told = verdict
		s.reply(r, directory.Reply{Verdict: verdict})
	}
}

// tellWaiting has those that wait for a topic know that they came before it.
func (s *Server) tellWaiting(topic string) {
	for _, r := range s.pending {
		if r != nil && r.Intent == directory.Await && r.Topic == topic {
			s.tell(r, directory.Awaited)
		}
	}
}

func (s *Server) reply(r *request, reply directory.Reply) bool {
	reply.ID = r.ID
	s.hub.Repeat(r.from, wire.Reply, wire.Servers, &reply)
	return true
}

// Timer implements [node.TimerHandler].
func (s *Server) Timer(_ node.Env, id node.TimerID) {
	s.hub.Timer(id)
	s.watchRestores()
	if id == wire.TickTimer {
		s.watchStores()
	}
	s.pending = slices.DeleteFunc(s.pending, func(r *request) bool { return s.hub.Ticks-r.since > s.hub.TimeoutTicks })
}

// PeerUp implements [node.LinkHandler].
func (s *Server) PeerUp(_ node.Env, peer node.ID) { s.hub.PeerUp(peer) }

// PeerDown implements [node.LinkHandler].
func (s *Server) PeerDown(_ node.Env, peer node.ID) { s.hub.PeerDown(peer) }

// Writable implements [node.WritableHandler].
func (s *Server) Writable(node.Env, node.ID) { s.hub.Writable() }

package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/load"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A script is a history written by hand, and the trial around it. Clients 1
// and 2 publish, 3 subscribes, and 4 to 6 are the servers.
type script struct {
	node.Trial // for what the checker never asks
	checker    *Checker
	now        time.Duration
	dead       []node.ID
	// err is the first that the checker returned.
	err error
}

const (
	news  wire.Group = 1
	sport wire.Group = 2
)

var (
	clients = []node.ID{1, 2, 3}
	servers = []node.ID{4, 5, 6}
)

func (s *script) Setup() node.Setup                   { return node.Setup{} }
func (s *script) Started() time.Duration              { return 0 }
func (s *script) Now() time.Duration                  { return s.now }
func (s *script) Alive(id node.ID) bool               { return !slices.Contains(s.dead, id) }
func (s *script) Paused(node.ID) bool                 { return false }
func (s *script) Incarnation(node.ID) int             { return 0 }
func (s *script) Reaches(_, _ node.ID) bool           { return true }
func (s *script) Input(node.ID, []byte)               {}
func (s *script) Mark(node.ID, time.Duration, string) {}

// newScript has come as far as the load. Topic 0 is in the group news, whose
// view 1 holds all clients. The subscriber does not take topic 1, which shares it.
func newScript() *script {
	s := &script{now: time.Hour}
	s.checker = New(s, load.Config{
		Clients: 3, Publishers: 2, Servers: 3, Topics: 2, Subscriptions: 1, Groups: 3,
		QoS: stack.TotalOrder(), Rate: 10, Duration: time.Second,
		Timing: wire.Timing{Heartbeat: 100 * time.Millisecond, Timeout: time.Second},
	})
	s.install(wire.Servers, 1, servers...)
	s.change(history.Adopt, servers)
	s.install(news, 1, clients...)
	for _, id := range clients {
		s.tell(id, &history.Event{Group: news, Event: wire.Joined})
	}
	for topic := range 2 {
		s.tell(1, &history.Topic{Topic: topic, Announce: true})
		s.create(history.Entry{Topic: topic, Group: news}, servers...)
		s.open(1, topic, true, news)
		s.open(2, topic, true, news)
	}
	s.open(3, 0, false, news)
	return s
}

func (s *script) tell(id node.ID, r history.Record) {
	if s.now += time.Millisecond; s.err == nil {
		s.err = s.checker.Observe(node.Observation{Node: id, At: s.now, Topic: r.Name(), Data: new(wire.Coder).Encode(nil, r)})
	}
}

func viewOf(counter int, ids ...node.ID) wire.View {
	v := wire.View{ID: wire.ViewID{Counter: counter, Creator: wire.Member{Node: ids[0]}}}
	for _, id := range ids {
		v.Members = append(v.Members, wire.Member{Node: id})
	}
	return v
}

func (s *script) install(group wire.Group, counter int, ids ...node.ID) {
	for _, id := range ids {
		s.tell(id, &history.Install{Group: group, View: viewOf(counter, ids...)})
	}
}

func (s *script) change(change history.Change, ids []node.ID, entries ...history.Entry) {
	for _, id := range ids {
		s.tell(id, &history.State{Change: change, Entries: entries})
	}
}

func (s *script) create(e history.Entry, ids ...node.ID) {
	s.change(history.Hold, ids, e)
	s.change(history.Commit, ids, e)
}

func (s *script) open(id node.ID, topic int, announce bool, group wire.Group) {
	for _, stage := range []history.Stage{history.Asked, history.Placed, history.Ready} {
		s.tell(id, &history.Topic{Topic: topic, Announce: announce, Stage: stage, Group: group})
	}
}

func (s *script) kill(id node.ID) {
	s.dead = append(s.dead, id)
	s.checker.Fault(node.Fault{Action: node.FaultKill, At: s.now, Nodes: []node.ID{id}})
}

// from is some messages that a client sent in view 1.
func from(sender node.ID, first, count int64) history.Range {
	return history.Range{Sender: wire.Member{Node: sender}, SentIn: 1, First: first, Count: count}
}

func (s *script) traffic(id node.ID, sent int64, order uint64, delivered ...history.Range) {
	s.tell(id, &history.Checkpoint{Groups: []history.Traffic{{Group: news, Sent: sent, Order: order, Ranges: delivered}}})
}

// publish has client 1 send five messages, and clients 1 and 2 deliver them.
func (s *script) publish() {
	s.traffic(1, 5, 7, from(1, 0, 5))
	s.traffic(2, 0, 7, from(1, 0, 5))
}

// filter gives the counts on both sides of the subscriber's.
func (s *script) filter(topic int, arrived, passed int64) {
	s.tell(3, &history.Checkpoint{Topics: []history.Count{{Topic: topic, Others: history.Crossing{Arrived: arrived, Passed: passed}}}})
}

// end does what the trial would once the load is over.
func (s *script) end() (node.Outcome, error) {
	for _, id := range clients {
		s.tell(id, &history.Checkpoint{Finished: true})
	}
	if s.err != nil {
		return node.Outcome{}, s.err
	}
	s.now += s.checker.settlingTime()
	if waiting := s.checker.Waiting(); len(waiting) > 0 {
		return node.Outcome{}, fmt.Errorf("never over: waiting for %v", waiting)
	}
	return s.checker.Outcome()
}

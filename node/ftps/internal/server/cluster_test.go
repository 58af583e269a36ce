package server

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/nodetest"
)

const (
	clientID, gossipID node.ID = 98, 99
	// soon allows for several suspicions.
	soon = 500 * time.Millisecond
	// silence stands for no reply.
	silence directory.Verdict = 255
)

var (
	sv   = stack.ViewSynchrony()
	svOT = stack.TotalOrder()
)

// A diary is one server's [EventSink].
type diary struct {
	held, committed []directory.Entry
}

func (*diary) Install(wire.Group, wire.View) {}
func (*diary) Notify(wire.Group, wire.Event) {}
func (*diary) Adopt([]directory.Entry)       {}
func (d *diary) Hold(e directory.Entry)      { d.held = append(d.held, e) }
func (d *diary) Commit(e directory.Entry)    { d.committed = append(d.committed, e) }

// An inbox is a client that only listens. It holds the last reply to each request.
type inbox map[int]directory.Reply

func (in inbox) Receive(_ node.Env, _ node.ID, m node.Message) {
	var reply directory.Reply
	if m.Kind == wire.Reply && new(wire.Coder).Decode(m.Data, &reply) {
		in[reply.ID] = reply
	}
}

func (inbox) Start(node.Env)               {}
func (inbox) Timer(node.Env, node.TimerID) {}
func (inbox) PeerUp(node.Env, node.ID)     {}
func (inbox) PeerDown(node.Env, node.ID)   {}

// A cluster is servers 1 to n, at first in that order in their view.
type cluster struct {
	nodetest.Network
	t       testing.TB
	config  Config
	servers map[node.ID]*Server
	diaries map[node.ID]*diary
	replies inbox
	lastID  int
}

// newCluster starts some of the configured servers.
func newCluster(t testing.TB, config Config, running node.ID) *cluster {
	config.Timing, config.Gossip, config.Groups = testnet.Timing, gossipID, 4
	c := &cluster{t: t, config: config, servers: map[node.ID]*Server{}, diaries: map[node.ID]*diary{}, replies: inbox{}}
	c.Start(gossipID, gossip.New(testnet.Timing))
	c.Start(clientID, c.replies)
	var ids []node.ID
	for id := node.ID(1); id <= running; id++ {
		ids = append(ids, id)
		c.start(id)
		c.awaitView(ids...)
	}
	return c
}

func (c *cluster) start(id node.ID) {
	c.diaries[id] = &diary{}
	c.servers[id] = New(c.config, c.diaries[id])
	c.Start(id, c.servers[id])
}

func (c *cluster) restart(id node.ID) {
	c.Kill(id)
	c.start(id)
}

// together says that just these servers share a view, and know its standing.
func (c *cluster) together(ids ...node.ID) bool {
	first := &c.servers[ids[0]].replica
	return !slices.ContainsFunc(ids, func(id node.ID) bool {
		r := &c.servers[id].replica
		return r.view.ID != first.view.ID || len(r.view.Members) != len(ids) || r.standing == undecided || r.standing == majority && r.delivered < r.table.Len()
	})
}

func (c *cluster) awaitView(ids ...node.ID) wire.View {
	c.t.Helper()
	if !c.Until(soon, func() bool { return c.together(ids...) }) {
		c.t.Fatalf("servers %v never shared a view", ids)
	}
	return c.servers[ids[0]].replica.view
}

// partition separates some servers from the others.
func (c *cluster) partition(side ...node.ID) {
	c.Hold = func(p nodetest.Packet) bool {
		return p.From < clientID && p.To < clientID && slices.Contains(side, p.From) != slices.Contains(side, p.To)
	}
}

func (c *cluster) send(to node.ID, request directory.Request) (id int) {
	c.lastID++
	request.ID = c.lastID
	c.Inject(nodetest.Packet{From: clientID, To: to, Message: node.Message{Kind: wire.Request, Data: new(wire.Coder).Encode(nil, &request)}})
	return request.ID
}

// await gives a server a heartbeat's time to reply, which is several round trips.
func (c *cluster) await(id int, want directory.Verdict) directory.Reply {
	c.t.Helper()
	reply := directory.Reply{Verdict: silence}
	if c.Until(testnet.Timing.Heartbeat, func() bool { _, came := c.replies[id]; return came }) {
		reply = c.replies[id]
		delete(c.replies, id)
	}
	if reply.Verdict != want {
		c.t.Fatalf("request %d got the verdict %d, want %d", id, reply.Verdict, want)
	}
	return reply
}

func announcement(topic string) directory.Request {
	return directory.Request{Intent: directory.Announce, Topic: topic, Stack: sv}
}

func (c *cluster) announce(to node.ID, topic string, want directory.Verdict) directory.Entry {
	c.t.Helper()
	return c.await(c.send(to, announcement(topic)), want).Entry
}

func (c *cluster) lookUp(to node.ID, topic string, want directory.Verdict) directory.Entry {
	c.t.Helper()
	return c.await(c.send(to, directory.Request{Intent: directory.Subscribe, Topic: topic}), want).Entry
}

func (c *cluster) expectTopics(want string, ids ...node.ID) {
	c.t.Helper()
	for _, id := range ids {
		var topics []string
		for _, e := range c.servers[id].replica.table.Entries() {
			topics = append(topics, e.Topic)
		}
		if got := fmt.Sprint(topics); got != "["+want+"]" {
			c.t.Fatalf("server %d has the topics %s, want [%s]", id, got, want)
		}
	}
}

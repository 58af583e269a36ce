package group

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/nodetest"
)

const (
	gossipID  node.ID    = 99
	testGroup wire.Group = 1
	// soon allows for several suspicions, and is far short of an eviction.
	soon = 500 * time.Millisecond
)

var (
	sv     = stack.ViewSynchrony()
	svOT   = stack.TotalOrder()
	stacks = []stack.Stack{sv, svOT, stack.Causal()}
)

// A process is in one group, and notes all that happens to it there.
type process struct {
	hub   *Hub
	group *Group
	stack stack.Stack

	views []wire.View
	// delivered is by view, like views.
	delivered [][]string
	events    []wire.Event
	// backlog waits for Writable.
	backlog []string
}

func (p *process) Start(env node.Env) {
	p.hub = NewHub(env, testnet.Timing, gossipID)
	p.join()
}

func (p *process) join() { p.group = p.hub.Join(testGroup, p.stack, p) }

func (p *process) Receive(_ node.Env, from node.ID, m node.Message) { p.hub.Receive(from, m) }
func (p *process) Timer(_ node.Env, id node.TimerID)                { p.hub.Timer(id) }
func (p *process) PeerUp(_ node.Env, peer node.ID)                  { p.hub.PeerUp(peer) }
func (p *process) PeerDown(_ node.Env, peer node.ID)                { p.hub.PeerDown(peer) }

func (p *process) Install(v wire.View) {
	p.views, p.delivered = append(p.views, v), append(p.delivered, nil)
}

func (p *process) Deliver(_ wire.Member, data []byte) {
	last := &p.delivered[len(p.delivered)-1]
	*last = append(*last, string(data))
}

func (p *process) Notify(e wire.Event) { p.events = append(p.events, e) }

func (p *process) Writable() {
	for len(p.backlog) > 0 && p.group.Multicast(nil, []byte(p.backlog[0])) {
		p.backlog = p.backlog[1:]
	}
}

// say multicasts a batch at once, or as soon as the group takes it.
func (p *process) say(texts ...string) {
	p.backlog = append(p.backlog, texts...)
	p.Writable()
	p.hub.Flush()
}

func (p *process) view() wire.View { return p.views[len(p.views)-1] }

func (p *process) saw(e wire.Event) bool { return slices.Contains(p.events, e) }

// in returns what the process delivered in a view.
func (p *process) in(v wire.View) []string {
	if i := slices.IndexFunc(p.views, func(other wire.View) bool { return other.ID == v.ID }); i >= 0 {
		return p.delivered[i]
	}
	return nil
}

// logged is the memory that the process holds for repairs.
func (p *process) logged() (bytes int) {
	for i := range p.group.peers {
		bytes += p.group.peers[i].log.bytes
	}
	return bytes
}

// A cluster is a group and its gossip service. The highest node leads it.
type cluster struct {
	nodetest.Network
	t     testing.TB
	stack stack.Stack
	nodes map[node.ID]*process
}

// newCluster has nodes 1 to size in one view.
func newCluster(t testing.TB, s stack.Stack, size node.ID) *cluster {
	c := &cluster{t: t, stack: s, nodes: map[node.ID]*process{}}
	c.Start(gossipID, gossip.New(testnet.Timing))
	var ids []node.ID
	for id := node.ID(1); id <= size; id++ {
		ids = append(ids, id)
		c.add(id)
		c.awaitView(ids...)
	}
	c.Run(testnet.Timing.Heartbeat)
	for _, p := range c.nodes {
		p.events = nil
	}
	return c
}

func (c *cluster) add(id node.ID) *process {
	c.nodes[id] = &process{stack: c.stack}
	c.Start(id, c.nodes[id])
	return c.nodes[id]
}

func (c *cluster) await(what string, done func() bool) {
	c.t.Helper()
	if !c.Until(soon, done) {
		c.t.Fatalf("waited in vain for %s\n%s", what, c)
	}
}

// awaitView waits until just these nodes share a view that is open.
func (c *cluster) awaitView(ids ...node.ID) wire.View {
	c.t.Helper()
	first := c.nodes[ids[0]]
	c.await(fmt.Sprint("a view of ", ids), func() bool {
		return !slices.ContainsFunc(ids, func(id node.ID) bool {
			p := c.nodes[id]
			return p.group.blocked || p.group.doomed || p.group.heal.joining != nil || p.view().ID != first.view().ID || len(p.view().Members) != len(ids)
		})
	})
	return first.view()
}

// hold keeps back one kind of message from a node to some others, and returns
// a wait for that to have happened.
func (c *cluster) hold(kind node.Kind, from node.ID, to ...node.ID) (await func()) {
	held, others := false, c.Hold
	c.Hold = func(p nodetest.Packet) bool {
		if p.Kind == kind && p.From == from && slices.Contains(to, p.To) {
			held = true
			return true
		}
		return others != nil && others(p)
	}
	return func() {
		c.t.Helper()
		c.await(wire.Messages()[kind].Name, func() bool { return held })
	}
}

// partition separates some nodes from all others but the gossip service.
func (c *cluster) partition(side ...node.ID) {
	c.Hold = func(p nodetest.Packet) bool {
		return p.From != gossipID && p.To != gossipID && slices.Contains(side, p.From) != slices.Contains(side, p.To)
	}
}

// expect takes the multicasts, in order and between spaces, that each node delivered in a view.
func (c *cluster) expect(v wire.View, want string, ids ...node.ID) {
	c.t.Helper()
	for _, id := range ids {
		if got := strings.Join(c.nodes[id].in(v), " "); got != want {
			c.t.Errorf("node %d delivered %q in view %d, want %q\n%s", id, got, v.ID.Counter, want, c)
		}
	}
}

func (c *cluster) String() string {
	var lines []string
	for id, p := range c.nodes {
		lines = append(lines, fmt.Sprintf("node %d: views %v, events %v", id, p.views, p.events))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func eachStack(t *testing.T, test func(*testing.T, stack.Stack)) {
	for _, s := range stacks {
		t.Run(s.Name, func(t *testing.T) { test(t, s) })
	}
}

package maelstrom

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	timerTick node.TimerID = iota
	timerProbe
)

// A bridge runs one node's program, and carries its messages.
type bridge struct {
	config
	self  node.ID
	env   node.Env
	child eventloop.Child
	// failure is what went wrong before there was a checker to tell.
	failure error
	stopped bool

	courier *load.Courier
	own     ownRequests
	// held are the clients' requests that came before the node was ready.
	held [][]byte
	// delivered holds when the node got each request that it has not answered.
	delivered map[int]time.Duration

	cut []node.ID
	// unreached are the nodes that have yet to answer a ping.
	unreached []node.ID
	ticks     int
	fromPeers int
	traffic   traffic
	flood     floodGuard
	frame     []byte
}

var _ eventloop.ChildHandler = (*bridge)(nil)

func newBridge(c config, self node.ID) *bridge {
	b := &bridge{config: c, self: self, courier: c.NewCourier(), delivered: map[int]time.Duration{}, flood: floodGuard{nodes: c.Nodes}}
	if c.probe > 0 {
		b.own.values = c.updates()
	}
	return b
}

// Adopt waits for the program's first line, so that the start of an
// interpreter is part of set-up and not of the trial.
func (b *bridge) Adopt(start func(command string) (eventloop.Child, error)) {
	child, err := start(b.command)
	if err != nil {
		b.failure = fmt.Errorf("could not be started: %w", err)
		return
	}
	b.child = child
	greeting := ownRequest{Type: "init", NodeID: model.NodeName(b.self)}
	for id := range b.Nodes {
		greeting.NodeIDs = append(greeting.NodeIDs, model.NodeName(node.ID(id+1)))
	}
	b.ask(greeting)
	if !b.child.AwaitOutput(b.initTimeout) {
		b.failure = b.unanswered()
	}
}

func (b *bridge) Start(env node.Env) {
	b.env = env
	b.fail(b.failure)
	env.SetTimer(timerTick, load.Tick)
}

func (b *bridge) Printed(node.Env) {
	if !b.stopped {
		b.flood.accepted(b.child.Accepted())
		b.fail(b.child.Take(b.carry))
	}
}

// fail ends the trial, unless err is nil. The error's text follows the node's name.
func (b *bridge) fail(err error) {
	if err == nil || b.stopped {
		return
	}
	b.stopped = true
	text := fmt.Sprintf("%s %v", model.DescribeNode(b.self), err)
	if b.child != nil && b.child.ErrorTail() != "" {
		text += ". Its standard error ends with:\n" + b.child.ErrorTail()
	}
	b.env.Observe(load.TopicFailed, []byte(text))
}

// carry routes a line by its dest alone, since nodes forward requests with the client's src.
func (b *bridge) carry(line []byte) {
	if b.stopped {
		return
	}
	if len(line) == 0 {
		b.fail(b.flood.printed(line))
		return
	}
	m, err := parseMessage(line)
	if err != nil {
		b.fail(fmt.Errorf("printed %s, which is not a message: %w. Standard output is only for messages, one on each line, so print your logs to standard error", model.Excerpt(line), err))
		return
	}
	to, kind, err := b.route(m.Dest)
	if err != nil {
		b.fail(fmt.Errorf("sent the message %s, whose dest %w", model.Excerpt(line), err))
		return
	}
	if to != b.self && (kind == kindPeer || kind == kindService) && b.drops(to, kind) {
		return
	}
	b.fail(b.flood.printed(line))
	if kind == kindPeer && m.ID != nil {
		line = withoutID(line)
	}
	switch {
	case to == b.self && kind == kindProbe:
		b.takeOwnAnswer(line)
	case to == b.self:
		b.deliverFromPeer(line)
	case kind == kindAnswer:
		id := m.Body.answers()
		b.frame = binary.BigEndian.AppendUint64(b.frame[:0], uint64(b.delivered[id]))
		b.frame = append(binary.BigEndian.AppendUint64(b.frame, uint64(b.env.Now())), line...)
		delete(b.delivered, id)
		b.send(m.Body.typeName(), to, node.Message{Kind: kind, Data: b.frame})
	default:
		b.send(m.Body.typeName(), to, node.Message{Kind: kind, Data: line})
	}
}

// drops counts a message, and decides whether it is lost. The transport would
// repair the loss of its packets, and so hide that a node never tries again.
func (b *bridge) drops(to node.ID, kind node.Kind) bool {
	b.traffic.Sent++
	switch {
	case slices.Contains(b.cut, to):
		b.traffic.Cut++
	case kind == kindPeer && b.drop > 0 && b.env.Rand().Float64() < b.drop:
		b.traffic.Dropped++
	default:
		return false
	}
	return true
}

func (b *bridge) send(typeName string, to node.ID, m node.Message) {
	b.fail(b.flood.queued(to, len(m.Data), b.env.Congested(to)))
	m.Label = typeName
	sendBy(b.courier, b.env, to, m)
}

// deliverFromPeer adds the id here, so that it costs the transport nothing.
func (b *bridge) deliverFromPeer(line []byte) {
	b.fromPeers++
	b.deliver(withID(line, b.fromPeers))
}

func (b *bridge) deliver(line []byte) {
	if b.child.Send(line) > maxBacklog {
		b.fail(fmt.Errorf("has more than %d MiB of messages waiting on its standard input. It has stopped reading, or the nodes send more than it can handle: lower op-rate", maxBacklog>>20))
	}
}

func (b *bridge) Receive(env node.Env, from node.ID, m node.Message) {
	m, whole := receiveBy(b.courier, from, m)
	if b.stopped || !whole {
		return
	}
	switch m.Kind {
	case kindPing:
		env.Send(from, node.Message{Kind: kindPong})
	case kindPong:
		if i := slices.Index(b.unreached, from); i >= 0 {
			b.unreached = slices.Delete(b.unreached, i, i+1)
			b.reportReached()
		}
	case kindProbe:
		b.takeOwnAnswer(m.Data)
	case kindRequest:
		b.takeRequest(m.Data)
	case kindPeer:
		b.deliverFromPeer(m.Data)
	default:
		b.deliver(m.Data)
	}
}

func (b *bridge) takeRequest(frame []byte) {
	if !b.own.ready {
		b.held = append(b.held, slices.Clone(frame))
		return
	}
	b.delivered[int(binary.BigEndian.Uint64(frame))] = b.env.Now()
	b.deliver(frame[8:])
}

func (b *bridge) Timer(env node.Env, id node.TimerID) {
	switch {
	case b.stopped:
	case id == timerProbe:
		b.ask(ownRequest{Type: model.Read})
	default:
		env.SetTimer(timerTick, load.Tick)
		b.ticks++
		b.flood.tick()
		b.watchOwnRequest()
		b.reportTraffic()
		// A ping is lost if its link breaks.
		if b.ticks%int(time.Second/load.Tick) == 0 {
			b.ping()
		}
	}
}

func (b *bridge) Input(env node.Env, data []byte) {
	switch o := load.ParseOrder(data); o.Action {
	case load.OrderCut:
		b.cut = o.Nodes
	case load.OrderPing:
		b.unreached = slices.DeleteFunc(o.Nodes, func(id node.ID) bool { return id == b.self })
		b.ping()
		b.reportReached()
	default:
		b.stopped = true
		b.reportTraffic()
		env.Observe(load.TopicDone, nil)
	}
}

func (b *bridge) ping() {
	for _, peer := range b.unreached {
		b.env.Send(peer, node.Message{Kind: kindPing})
	}
}

func (b *bridge) reportReached() {
	if len(b.unreached) == 0 {
		b.env.Observe(load.TopicDone, nil)
	}
}

func (b *bridge) reportTraffic() {
	if b.traffic.Sent > 0 {
		b.env.Observe(topicTraffic, model.Encode(b.traffic))
		b.traffic = traffic{}
	}
}

package pubsub

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// protocol is a client as its event loop sees it.
type protocol struct{ *Client }

func (p protocol) Start(env node.Env) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.core = client.New(env, client.Config{Timing: deployed.TimingWith(p.gossip), Gossip: p.gossip, Restores: true, ManualAcks: true, Durable: application(p)}, application(p))
	p.port, p.tickedAt = p.core.Port(), env.Now()
	if p.gossip != env.Self() {
		env.Connect(p.gossip)
	}
}

// Input is a wake-up: there are commands, messages to send, or messages that were read.
func (p protocol) Input(node.Env, []byte) {
	p.mu.Lock()
	defer p.endCall()
	for _, command := range p.commands {
		command()
	}
	p.commands = nil
	application(p).Writable()
	p.core.Flush()
}

func (p protocol) Receive(env node.Env, from node.ID, m node.Message) {
	p.mu.Lock()
	defer p.endCall()
	switch m.Kind {
	case wire.Presence:
		var word presence
		if p.port.Decode(m.Data, &word) {
			p.passPresence(from, word)
		}
	case wire.Audience:
		var answer gossip.Audience
		if from == p.gossip && p.port.Decode(m.Data, &answer) {
			p.passAudience(answer)
		}
	case wire.Lease:
		var lease gossip.Lease
		if from == p.gossip && p.port.Decode(m.Data, &lease) {
			p.passLease(lease)
		}
	default:
		p.core.Receive(env, from, m)
	}
}

func (c *Client) passPresence(from node.ID, word presence) {
	for _, p := range c.publishers {
		if p.name == word.topic {
			p.onPresence(from, word)
		}
	}
}

func (c *Client) passAudience(answer gossip.Audience) {
	for _, p := range c.publishers {
		if p.serial == answer.Serial {
			p.onAudience(answer)
		}
	}
}

func (c *Client) passLease(lease gossip.Lease) {
	for _, s := range c.subscriptions {
		for _, f := range s.feeds {
			if f.lease.token == lease.Token {
				f.onLease(lease)
				return
			}
		}
	}
}

func (p protocol) Timer(env node.Env, id node.TimerID) {
	p.mu.Lock()
	defer p.endCall()
	p.core.Timer(env, id)
	if id == wire.TickTimer {
		for _, publisher := range slices.Clone(p.publishers) {
			publisher.gather()
		}
		p.watchLeases(env.Now())
		application(p).watchStores()
	}
}

func (p protocol) PeerUp(env node.Env, peer node.ID) {
	p.mu.Lock()
	defer p.endCall()
	p.reached = p.reached || peer == p.gossip
	p.core.PeerUp(env, peer)
}

func (p protocol) PeerDown(env node.Env, peer node.ID) {
	p.mu.Lock()
	defer p.endCall()
	if p.reached { // until then the link goes on being dialled
		p.core.PeerDown(env, peer)
	}
}

func (p protocol) Writable(env node.Env, peer node.ID) {
	p.mu.Lock()
	defer p.endCall()
	p.core.Writable(env, peer)
}

// endCall passes on what the call has confirmed, in both directions, and unlocks.
func (p protocol) endCall() {
	for _, publisher := range p.publishers {
		publisher.confirm()
	}
	for _, s := range p.subscriptions {
		s.acknowledge()
	}
	for _, receipt := range p.core.Receipts() {
		if waiting := p.groups[receipt.Group()]; waiting != nil {
			waiting.add(receipt, p.subscriptions)
			waiting.acknowledge()
		}
	}
	p.announceChange()
	p.mu.Unlock()
}

// application is a client as its groups see it.
type application struct{ *Client }

func (a application) publisher(t *client.Topic) *Publisher {
	if i := slices.IndexFunc(a.publishers, func(p *Publisher) bool { return p.topic == t }); i >= 0 {
		return a.publishers[i]
	}
	return nil
}

func (a application) feed(t *client.Topic) *feed {
	if a.recent != nil && a.recent.topic == t {
		return a.recent
	}
	for _, s := range a.subscriptions {
		if i := slices.IndexFunc(s.feeds, func(f *feed) bool { return f.topic == t }); i >= 0 {
			a.recent = s.feeds[i]
			return a.recent
		}
	}
	return nil
}

// each visits the ready topics of a group. Visiting may close them.
func (a application) each(g wire.Group, publisher func(*Publisher), subscribed func(*feed)) {
	in := func(t *client.Topic) bool { return t != nil && t.Ready() && t.Group() == g }
	for _, p := range slices.Clone(a.publishers) {
		if in(p.topic) {
			publisher(p)
		}
	}
	for _, s := range slices.Clone(a.subscriptions) {
		for _, f := range s.feeds {
			if in(f.topic) {
				subscribed(f)
			}
		}
	}
}

func (a application) Placed(t *client.Topic) {
	if !t.Durable() && a.groups[t.Group()] == nil {
		a.groups[t.Group()] = new(confirmations)
	}
	if p := a.publisher(t); p != nil && !t.Durable() && !p.begun {
		p.inquire()
	}
}

func (a application) Ready(t *client.Topic) {
	if p := a.publisher(t); p != nil {
		p.ready()
	} else if f := a.feed(t); f != nil {
		f.ready()
	}
}

func (a application) Failed(t *client.Topic, err error) {
	if p := a.publisher(t); p != nil {
		p.end(topicError(t.Name(), err))
	} else if f := a.feed(t); f != nil {
		f.subscription.end(topicError(t.Name(), err))
	}
}

func (a application) Receive(t *client.Topic, publication *client.Publication) {
	if f := a.feed(t); f != nil {
		f.receive(publication)
	}
}

func (a application) Writable() {
	// Taking turns at going first keeps a busy publisher from filling every window.
	if len(a.publishers) > 1 {
		first := a.publishers[0]
		a.publishers[copy(a.publishers, a.publishers[1:])] = first
	}
	for _, p := range a.publishers {
		p.send()
	}
}

func (a application) Install(g wire.Group, view wire.View) {
	a.log.Install(g, view)
	a.each(g, func(p *Publisher) { p.install(view) }, func(f *feed) { f.install(view) })
}

func (a application) Notify(g wire.Group, event wire.Event) {
	a.log.Notify(g, event)
	switch event {
	case wire.Evicted:
		a.each(g, (*Publisher).evict, (*feed).evict)
	case wire.Stranded:
		a.each(g, (*Publisher).strand, func(*feed) {})
	case wire.Left:
		delete(a.groups, g)
		// A topic that was opened during the leave has the client join again.
		for _, t := range a.topics() {
			if t.Placed() {
				a.Placed(t)
			}
		}
	}
}

func (a application) topics() (topics []*client.Topic) {
	for _, p := range a.publishers {
		topics = append(topics, p.topic)
	}
	for _, s := range a.subscriptions {
		for _, f := range s.feeds {
			topics = append(topics, f.topic)
		}
	}
	return topics
}

func (application) Arrive(wire.Group, *client.Publication) {}

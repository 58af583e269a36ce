package load

import (
	"errors"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const (
	checkpointTimer = wire.TickTimer + 1 + iota
	publishTimer
	visitTimer
	endTimer
)

// meanStay is how many heartbeats pass, on average, between a visitor's moves.
const meanStay = 5

// A participant is the protocol of a client process.
type participant struct{ user }

// A user is the application above a client.
type user struct {
	recorder
	config  Config
	client  *client.Client
	topics  []interest
	opened  bool
	running bool
	// durable is nil unless the QoS is.
	durable *durableUser
	pacer
}

// An interest is what a client has to do with one topic.
type interest struct {
	announcement, subscription *client.Topic
	// known says that a server has named its group, and away that a visitor has left it.
	known, away bool
}

func newParticipant(c Config) *participant {
	return &participant{user: user{
		config: c, topics: make([]interest, c.Topics),
		recorder: recorder{pad: newPad(c.Size), causal: c.QoS.Causal, groups: map[wire.Group]*ledger{}, counts: make([]history.Count, c.Topics+1)},
	}}
}

func (p *participant) Start(env node.Env) {
	c := p.config
	p.env, p.self = env, wire.Member{Node: env.Self(), Incarnation: env.Incarnation()}
	config, app := client.Config{Timing: c.Timing, Gossip: c.Gossip(), AnyLookups: c.AnyLookups}, client.Application(&p.user)
	if c.QoS.IsDurable() {
		p.durable = newDurableUser(&p.user)
		config.Durable, config.Stores, app = p.durable, c.StoreIDs(), p.durable
	}
	p.client = client.New(env, config, app)
}

func (p *participant) Input(env node.Env, data []byte) {
	var command history.Command
	if !p.coder.Decode(data, &command) {
		return
	}
	p.opened = true
	p.openTopics()
	if !command.Load {
		return
	}
	p.checkpoint()
	p.origin, p.running = command.Start, true
	if p.config.Publishes(p.self.Node) {
		p.startPacing()
	} else {
		env.SetTimer(endTimer, p.end()-env.Now())
	}
	if p.config.Visits(p.self.Node) {
		p.planVisit()
	}
}

func (p *participant) Receive(env node.Env, from node.ID, m node.Message) {
	if p.durable == nil {
		p.client.Receive(env, from, m)
		return
	}
	if m.Kind == wire.Attached {
		p.durable.beforeMarking()
	}
	p.client.Receive(env, from, m)
	p.durable.tellReading()
}

func (p *participant) PeerUp(env node.Env, peer node.ID)   { p.client.PeerUp(env, peer) }
func (p *participant) PeerDown(env node.Env, peer node.ID) { p.client.PeerDown(env, peer) }
func (p *participant) Writable(env node.Env, peer node.ID) { p.client.Writable(env, peer) }

func (p *participant) Timer(env node.Env, id node.TimerID) {
	switch id {
	case checkpointTimer:
		p.checkpoint()
	case publishTimer:
		p.publishDue()
		p.client.Flush()
	case visitTimer:
		p.visit()
	case endTimer:
		p.finish()
	default:
		if id == wire.TickTimer && p.durable != nil {
			p.durable.beforeMarking()
		}
		p.client.Timer(env, id)
		// Topics that failed are tried again. After the load that takes the
		// checker's word, or hopeless requests would keep the trial from draining.
		if id == wire.TickTimer && p.opened && (p.running || p.origin == 0) {
			p.openTopics()
		}
	}
}

func (u *user) end() time.Duration { return u.origin + u.config.Duration }

func (u *user) finish() {
	u.running = false
	u.open(u.env.Now())
	u.next.Finished = true
	u.checkpoint()
}

func (u *user) openTopics() {
	for topic := range u.topics {
		t := &u.topics[topic]
		if t.away {
			continue
		}
		if t.announcement == nil && u.config.Publishes(u.self.Node) {
			u.tell(&history.Topic{Topic: topic, Announce: true})
			t.announcement = u.client.Announce(topicName(topic), u.config.QoS)
		}
		if t.subscription == nil && u.config.Subscribes(u.self.Node, topic) {
			u.tell(&history.Topic{Topic: topic})
			var replay client.Replay
			if u.durable != nil {
				replay = u.durable.replay(topic)
			}
			t.subscription = u.client.Subscribe(topicName(topic), !t.known, replay)
		}
	}
}

func (u *user) planVisit() {
	u.env.SetTimer(visitTimer, time.Duration(u.env.Rand().ExpFloat64()*meanStay*float64(u.config.Timing.Heartbeat)))
}

// visit leaves a topic, or comes back to it.
func (u *user) visit() {
	if !u.running || u.env.Now() >= u.end() {
		return
	}
	topic := u.env.Rand().IntN(len(u.topics))
	t := &u.topics[topic]
	if t.away = !t.away; t.away {
		u.closeTopic(topic, &t.announcement, true)
		u.closeTopic(topic, &t.subscription, false)
		u.Writable() // the publication that waits may be on this topic
	}
	u.openTopics()
	u.planVisit()
}

// closeTopic tells the checker even if nothing is open, since that waits for
// another attempt after one that failed.
func (u *user) closeTopic(topic int, open **client.Topic, announce bool) {
	u.tell(&history.Topic{Topic: topic, Announce: announce, Stage: history.Closed})
	if t := *open; t != nil {
		*open = nil
		u.client.Close(t)
	}
}

func (u *user) reach(t *client.Topic, stage history.Stage) {
	record := history.Topic{Topic: topicNumber(t.Name(), len(u.topics)), Stage: stage}
	mine := &u.topics[record.Topic]
	record.Announce = t == mine.announcement
	switch {
	case stage == history.Placed:
		record.Group, mine.known = t.Group(), true
	case stage >= history.Denied && record.Announce:
		mine.announcement = nil
	case stage >= history.Denied:
		mine.subscription, mine.known = nil, mine.known && stage != history.Denied
	}
	u.tell(&record)
}

func (u *user) Placed(t *client.Topic) { u.reach(t, history.Placed) }
func (u *user) Ready(t *client.Topic)  { u.reach(t, history.Ready) }
func (u *user) Failed(t *client.Topic, err error) {
	if errors.Is(err, client.ErrUnknownTopic) || errors.As(err, new(client.QoSError)) {
		u.reach(t, history.Denied)
	} else {
		u.reach(t, history.Failed)
	}
}

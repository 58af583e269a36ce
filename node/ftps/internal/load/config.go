// Package load is what each process of an FTPS trial runs: the publish load,
// and the recorder that writes its history.
package load

import (
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Config describes a trial. The clients come first, the publishers first among
// them; then the servers; then the gossip service; then any stores.
type Config struct {
	Clients, Publishers, Servers int
	// Visitors is how many of the last clients keep leaving topics and coming back.
	Visitors int
	// Subscriptions is the number of topics that a subscriber takes.
	Topics, Subscriptions, Groups int
	Zipf, AnyLookups              bool
	QoS                           stack.Stack
	Size                          int
	// Rate is each publisher's, a second. Zero is as fast as it can.
	Rate     float64
	Duration time.Duration
	Timing   wire.Timing
	Durability
}

// Gossip is the gossip service's id.
func (c Config) Gossip() node.ID { return node.ID(c.Clients + c.Servers + 1) }

// IsClient says that a node is a client.
func (c Config) IsClient(id node.ID) bool { return int(id) <= c.Clients }

// IsServer says that a node is a server.
func (c Config) IsServer(id node.ID) bool { return !c.IsClient(id) && id < c.Gossip() }

// Publishes says that a node announces every topic, and publishes.
func (c Config) Publishes(id node.ID) bool { return int(id) <= c.Publishers }

// IsSubscriber says that a node subscribes. Publishers do only if no client would otherwise.
func (c Config) IsSubscriber(id node.ID) bool {
	return c.IsClient(id) && (!c.Publishes(id) || c.Publishers == c.Clients)
}

// Subscribes deals the topics to the subscribers in turn.
func (c Config) Subscribes(id node.ID, topic int) bool {
	first := (c.Clients - int(id)) * c.Subscriptions % c.Topics
	return c.IsSubscriber(id) && (topic-first+c.Topics)%c.Topics < c.Subscriptions
}

// Visits says that a node is a visitor.
func (c Config) Visits(id node.ID) bool { return c.IsClient(id) && int(id) > c.Clients-c.Visitors }

// Grace is how long past the load's end a publisher works on its backlog.
func (c Config) Grace() time.Duration { return c.Duration + 2*c.Timing.Timeout }

// New returns a node's protocol.
func New(c Config, self node.ID) node.Protocol {
	switch {
	case c.IsClient(self):
		return newParticipant(c)
	case c.IsServer(self):
		return newRecordedServer(c)
	case c.IsStore(self):
		return &modelledStore{config: c}
	}
	return gossip.New(c.Timing)
}

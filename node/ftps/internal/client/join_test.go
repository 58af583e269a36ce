package client

import (
	"errors"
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

const gossipID node.ID = 99

// A joiner is a client whose topic is placed from the start, so it needs no server.
type joiner struct {
	*Client
	topic   *Topic
	failure error
}

func (j *joiner) Start(env node.Env) {
	j.Client = New(env, Config{Timing: testnet.Timing, Gossip: gossipID}, quietApp{j})
	j.topic = &Topic{request: directory.Request{Intent: directory.Announce, Topic: "t"}}
	j.place(j.topic, directory.Entry{Topic: "t", Number: 1, Stack: stack.ViewSynchrony()})
}

type quietApp struct{ joiner *joiner }

func (a quietApp) Failed(_ *Topic, err error)    { a.joiner.failure = err }
func (quietApp) Placed(*Topic)                   {}
func (quietApp) Ready(*Topic)                    {}
func (quietApp) Receive(*Topic, *Publication)    {}
func (quietApp) Writable()                       {}
func (quietApp) Install(wire.Group, wire.View)   {}
func (quietApp) Notify(wire.Group, wire.Event)   {}
func (quietApp) Arrive(wire.Group, *Publication) {}

func join(net *nodetest.Network, id node.ID) *joiner {
	j := new(joiner)
	net.Start(id, j)
	net.Until(time.Minute, func() bool { return j.topic.Ready() || j.failure != nil })
	return j
}

func TestAJoinOutwaitsABacklog(t *testing.T) {
	net := new(nodetest.Network)
	net.Start(gossipID, gossip.New(testnet.Timing))
	publisher := join(net, 1)
	join(net, 2)
	var next time.Duration
	net.Hold = func(p nodetest.Packet) bool {
		if p.Kind != wire.Piece || p.To != 2 {
			return false
		}
		if net.Now() < next {
			return true
		}
		next = net.Now() + testnet.Timing.Heartbeat
		return false
	}
	if err := publisher.Publish(publisher.topic, nil, make([]byte, wire.MaxPayload)); err != nil {
		t.Fatal(err)
	}
	began := net.Now()
	if j := join(net, 3); !j.topic.Ready() || net.Now()-began < 2*giveUpTimeouts*testnet.Timing.Timeout {
		t.Errorf("the join ended after %s, with the error %v", net.Now()-began, j.failure)
	}
}

func TestAJoinWithNoGossipServiceSaysSo(t *testing.T) {
	if j := join(new(nodetest.Network), 1); !errors.Is(j.failure, ErrNoGossip) {
		t.Errorf("got %v", j.failure)
	}
}

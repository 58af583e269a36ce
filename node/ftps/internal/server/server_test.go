package server

import (
	"testing"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/nodetest"
)

func TestASubscriberNeverCreatesATopic(t *testing.T) {
	c := newCluster(t, Config{Servers: 3}, 3)
	c.lookUp(1, "news", directory.Unknown)
	waiting := c.send(1, directory.Request{Intent: directory.Await, Topic: "news"})
	c.await(waiting, directory.Awaited)
	c.expectTopics("", 1, 2, 3)
	created := c.announce(1, "news", directory.Found)
	if got := c.await(waiting, directory.Found).Entry; got != created {
		t.Fatalf("the subscriber got %v, and the publisher %v", got, created)
	}
}

func TestAnnouncingWithAnotherQoSNamesTheTopics(t *testing.T) {
	c := newCluster(t, Config{Servers: 3}, 3)
	c.announce(1, "news", directory.Found)
	reply := c.await(c.send(1, directory.Request{Intent: directory.Announce, Topic: "news", Stack: svOT}), directory.OtherQoS)
	if reply.Entry.Stack != sv {
		t.Fatalf("the refusal names %v", reply.Entry.Stack)
	}
}

func TestAQoSWithNoSlotIsRefused(t *testing.T) {
	c := newCluster(t, Config{Servers: 1}, 1)
	for _, topic := range []string{"a", "b", "c"} {
		c.announce(1, topic, directory.Found)
	}
	custom := sv
	custom.Name = "mine"
	c.await(c.send(1, directory.Request{Intent: directory.Announce, Topic: "d", Stack: custom}), directory.Full)
	c.await(c.send(1, directory.Request{Intent: directory.Announce, Topic: "d", Stack: svOT}), directory.Found)
}

func TestOnlyAChangeIsReplicated(t *testing.T) {
	c := newCluster(t, Config{Servers: 3}, 3)
	created := c.announce(1, "news", directory.Found)
	c.Run(testnet.Timing.Heartbeat)
	c.Delivered = func(p nodetest.Packet) {
		if p.Kind == wire.Data {
			t.Errorf("server %d multicast something", p.From)
		}
	}
	if c.announce(1, "news", directory.Found) != created || c.lookUp(1, "news", directory.Found) != created {
		t.Error("the topic moved")
	}
	c.Run(soon)
}

func TestWhoAnswersLookUps(t *testing.T) {
	for anyServer, want := range map[bool]directory.Verdict{false: directory.Redirect, true: directory.Found} {
		c := newCluster(t, Config{Servers: 3, AnyLookups: anyServer}, 3)
		c.announce(1, "news", directory.Found)
		c.lookUp(3, "news", want)
		// Creating and denying are the coordinator's either way.
		if reply := c.await(c.send(3, announcement("other")), directory.Redirect); reply.Coordinator != 1 {
			t.Errorf("redirected to %d", reply.Coordinator)
		}
		c.lookUp(3, "other", directory.Redirect)
	}
}

func TestAReplacedCoordinatorDeniesNothing(t *testing.T) {
	c := newCluster(t, Config{Servers: 3}, 3)
	c.Pause(1, true)
	c.awaitView(2, 3)
	c.announce(2, "news", directory.Found)
	c.partition(1)
	c.Pause(1, false)
	c.lookUp(1, "news", silence)
}

func TestWaitingRequestsAreBoundedAndExpire(t *testing.T) {
	c := newCluster(t, Config{Servers: 1}, 1)
	for range maxPending + 10 {
		c.send(1, directory.Request{Intent: directory.Await, Topic: "never"})
	}
	if c.Run(testnet.Hop); len(c.servers[1].pending) != maxPending {
		t.Errorf("%d requests wait, want %d", len(c.servers[1].pending), maxPending)
	}
	if c.Run(2 * testnet.Timing.Timeout); len(c.servers[1].pending) != 0 {
		t.Errorf("%d requests still wait", len(c.servers[1].pending))
	}
}

func TestAServerWithNoRoomForWaitingRequestsStillAnswersOthers(t *testing.T) {
	c := newCluster(t, Config{Servers: 1}, 1)
	c.announce(1, "news", directory.Found)
	for range maxPending {
		c.send(1, directory.Request{Intent: directory.Await, Topic: "never"})
	}
	c.lookUp(1, "news", directory.Found)

	// The announcement finds no room to wait for its commit, so only a second try is answered.
	c.announce(1, "sport", silence)
	c.announce(1, "sport", directory.Found)
}

func TestAServerThatReturnsGoesLast(t *testing.T) {
	for name, absent := range map[string]func(*cluster){
		"restarted": func(c *cluster) { c.restart(1) },
		"separated": func(c *cluster) {
			c.partition(1)
			c.awaitView(2, 3)
			c.awaitView(1)
			c.Hold = nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, Config{Servers: 3}, 3)
			c.announce(1, "news", directory.Found)
			absent(c)
			view := c.awaitView(1, 2, 3)
			for rank, id := range []node.ID{2, 3, 1} {
				if view.Rank(id) != rank {
					t.Fatalf("the view is %v", view.Members)
				}
			}
			c.expectTopics("news", 1)
		})
	}
}

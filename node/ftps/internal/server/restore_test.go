package server

import (
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/nodetest"
)

func TestServersThatLostTheirTableLetClientsRefillItFirst(t *testing.T) {
	c := newCluster(t, Config{Servers: 3, Restores: true}, 3)
	c.Run(2 * testnet.Timing.Heartbeat) // until the next hints
	c.announce(1, "with no clients about", directory.Found)

	advert := gossip.Advert{Group: sv.Group(3), Lifetime: time.Minute, Members: []node.ID{clientID}}
	c.Inject(nodetest.Packet{From: clientID, To: gossipID, Message: node.Message{Kind: wire.Advert, Data: new(wire.Coder).Encode(nil, &advert)}})
	for id := node.ID(1); id <= 3; id++ {
		c.Kill(id)
	}
	for id := node.ID(1); id <= 3; id++ {
		c.start(id)
	}
	first := c.awaitView(1, 2, 3).Members[0].Node

	newcomer := c.send(first, announcement("old"))
	c.await(newcomer, silence)
	c.await(c.send(first, directory.Request{Intent: directory.Restore, Topic: "old", Stack: sv, Number: 3}), directory.Found)
	if got := c.await(newcomer, directory.Found).Entry.Number; got != 3 {
		t.Errorf("the newcomer got group %d, and the old clients are in 3", got)
	}
	c.await(c.send(first, directory.Request{Intent: directory.Restore, Topic: "clash", Stack: svOT, Number: 3}), directory.Full)

	c.Run(2 * testnet.Timing.Timeout)
	if got := c.announce(first, "new", directory.Found).Number; got != 1 {
		t.Errorf("a new topic got group %d, though 1 is free", got)
	}
	c.awaitView(1, 2, 3)
	c.expectTopics("old new", 1, 2, 3)
}

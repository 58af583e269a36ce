package server

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/nodetest"
)

func TestDeliveryTakesAMajorityAndNoMore(t *testing.T) {
	for size := node.ID(1); size <= 6; size++ {
		for holders := node.ID(1); holders <= size; holders++ {
			t.Run(fmt.Sprint(holders, " of ", size), func(t *testing.T) {
				c := newCluster(t, Config{Servers: int(size)}, size)
				c.Hold = func(p nodetest.Packet) bool { return p.Kind == wire.Data && p.To > holders }
				want, commits := silence, 0
				if 2*holders > size {
					want, commits = directory.Found, 1
				}
				c.announce(1, "news", want)
				c.lookUp(1, "news", want)
				for id := node.ID(1); id <= holders; id++ {
					if d := c.diaries[id]; len(d.held) != 1 || len(d.committed) != commits {
						t.Errorf("server %d holds %v and delivered %v", id, d.held, d.committed)
					}
				}
			})
		}
	}
}

func TestTheMajorityIsOfTheConfiguredServersAndNotOfTheView(t *testing.T) {
	c := newCluster(t, Config{Servers: 5}, 5)
	c.Kill(4)
	c.Kill(5)
	c.awaitView(1, 2, 3)
	c.Hold = func(p nodetest.Packet) bool { return p.Kind == wire.Data && p.To == 3 }
	asked := c.send(1, announcement("news"))
	c.await(asked, silence)
	// Nor may the flush deliver it, although all its survivors hold it.
	c.Kill(3)
	c.awaitView(1, 2)
	c.await(asked, directory.NoMajority)
	if len(c.diaries[1].committed)+len(c.diaries[2].committed) > 0 {
		t.Fatal("two of five delivered the topic")
	}
}

func TestTheCoordinatorDiesNearAReply(t *testing.T) {
	for hops := range 6 {
		c := newCluster(t, Config{Servers: 3}, 3)
		c.announce(1, "first", directory.Found)
		c.Hold = func(p nodetest.Packet) bool { return p.Kind == wire.Data && p.From == 1 && p.To == 2 }
		asked := c.send(1, announcement("news"))
		c.Run(time.Duration(hops) * testnet.Hop)
		c.Kill(1)
		c.awaitView(2, 3)
		reply, acknowledged := c.replies[asked]
		if acknowledged != (hops >= 4) {
			t.Fatalf("after %d hops, acknowledged is %t: a reply takes four", hops, acknowledged)
		}
		if acknowledged && c.lookUp(2, "news", directory.Found) != reply.Entry {
			t.Fatal("the topic moved")
		}
		c.announce(2, "news", directory.Found)
		c.expectTopics("first news", 2, 3)
	}
}

func TestNewServersCreateNothingUntilAllHaveMet(t *testing.T) {
	c := newCluster(t, Config{Servers: 3}, 2)
	c.announce(1, "news", directory.NoMajority)
	c.start(3)
	c.awaitView(1, 2, 3)
	c.announce(1, "news", directory.Found)
}

func TestARestartedServerHasNoVoteUntilItHasTheState(t *testing.T) {
	c := newCluster(t, Config{Servers: 3}, 3)
	c.partition(3)
	c.awaitView(1, 2)
	created := c.announce(1, "news", directory.Found)
	// Servers 2 and 3 are two of three, but neither knows the topic.
	c.partition(1)
	c.restart(2)
	first := c.awaitView(2, 3).Members[0].Node
	c.lookUp(first, "news", directory.NoMajority)
	c.announce(first, "other", directory.NoMajority)

	c.Hold = nil
	c.awaitView(1, 2, 3)
	c.Kill(1)
	first = c.awaitView(2, 3).Members[0].Node
	c.announce(first, "other", directory.Found)
	if c.lookUp(first, "news", directory.Found) != created {
		t.Fatal("the topic moved")
	}
}

func TestAMinorityAnswersOnlyForExistingTopics(t *testing.T) {
	c := newCluster(t, Config{Servers: 5}, 5)
	c.announce(1, "old", directory.Found)
	c.partition(1, 2)
	c.awaitView(1, 2)
	c.awaitView(3, 4, 5)
	c.announce(3, "new", directory.Found)
	for _, id := range []node.ID{1, 2} {
		c.lookUp(id, "old", directory.Found)
		c.announce(id, "old", directory.Found)
		c.lookUp(id, "new", directory.NoMajority)
		c.announce(id, "newer", directory.NoMajority)
	}
	c.Hold = nil
	c.awaitView(1, 2, 3, 4, 5)
	c.expectTopics("old new", 1, 2, 3, 4, 5)
}

func TestAHeldUpdateSurvivesAMinorityView(t *testing.T) {
	c := newCluster(t, Config{Servers: 5}, 5)
	// Servers 1 to 3 hold the topic, but only the coordinator hears that they do.
	c.Hold = func(p nodetest.Packet) bool {
		return p.From < clientID && p.To < clientID && (p.To > 3 || p.From != 1 && p.To != 1)
	}
	c.announce(1, "news", directory.Found)
	c.Kill(1)
	c.Kill(2)
	c.partition(3)
	c.awaitView(3)
	c.lookUp(3, "news", directory.NoMajority)
	c.awaitView(4, 5)
	c.Hold = nil
	c.awaitView(3, 4, 5)
	c.expectTopics("news", 3, 4, 5)
}

func TestALaterMajorityOutranksALongerState(t *testing.T) {
	c := newCluster(t, Config{Servers: 3}, 3)
	c.announce(1, "old", directory.Found)
	c.Run(testnet.Timing.Heartbeat)
	c.partition(1)
	c.announce(1, "stray", silence)
	c.announce(1, "strayer", silence)
	c.awaitView(2, 3)
	c.announce(2, "new", directory.Found)
	c.expectTopics("old stray strayer", 1)
	c.Kill(2)
	c.Hold = nil
	c.awaitView(1, 3)
	c.expectTopics("old new", 1, 3)
}

func TestAStateLargerThanTheWindowIsTransferred(t *testing.T) {
	c := newCluster(t, Config{Servers: 3}, 3)
	const topics = 20_000
	for i := range topics {
		if c.send(1, announcement(fmt.Sprintf("%0*d", wire.MaxTopic, i))); i%100 == 0 {
			c.Run(4 * testnet.Hop)
		}
	}
	c.Run(testnet.Timing.Heartbeat)
	c.restart(1)
	c.awaitView(1, 2, 3)
	if got := c.servers[1].replica.table.Entries(); len(got) != topics || !slices.Equal(got, c.servers[2].replica.table.Entries()) {
		t.Fatalf("server 1 has %d of %d topics, or other ones", len(got), topics)
	}
}

// A trial creates its topics at the start. Here they are created all through the faults.
func TestAcknowledgedTopicsOutliveRandomFaults(t *testing.T) {
	for seed := range uint64(trialtest.Seeds(150)) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) { storm(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func storm(t *testing.T, random *rand.Rand) {
	ids := []node.ID{1, 2, 3, 4, 5}[:3+random.IntN(3)]
	c := newCluster(t, Config{Servers: len(ids)}, node.ID(len(ids)))
	anyServer := func() node.ID { return ids[random.IntN(len(ids))] }
	for range 12 {
		switch id, other := anyServer(), anyServer(); random.IntN(6) {
		case 0, 1:
			c.partition(id, other)
		case 2:
			c.Hold = func(p nodetest.Packet) bool { return p.From == id && p.To < clientID && p.To != other }
		case 3:
			c.Hold = nil
		case 4:
			if id != other {
				c.Break(id, other)
			}
		case 5:
			keepers := slices.DeleteFunc(slices.Clone(ids), func(k node.ID) bool { return k == id || c.servers[k].replica.epoch == 0 })
			if 2*len(keepers) > len(ids) {
				c.restart(id)
			}
		}
		for range random.IntN([]int{5, 50}[random.IntN(2)]) {
			c.send(anyServer(), announcement(strconv.Itoa(c.lastID)))
			c.Run(2 * testnet.Hop)
		}
	}
	c.Hold = nil
	c.Run(2 * testnet.Timing.Timeout)
	c.awaitView(ids...)
	final := c.servers[1].replica.table.Entries()
	for _, id := range ids {
		if !slices.Equal(c.servers[id].replica.table.Entries(), final) {
			t.Fatalf("servers 1 and %d end with different states", id)
		}
		if delivered := c.diaries[id].committed; !slices.Equal(delivered, final) {
			t.Fatalf("server %d delivered %d topics, which are not the final %d", id, len(delivered), len(final))
		}
	}
	for _, reply := range c.replies {
		if reply.Verdict == directory.Found && !slices.Contains(final, reply.Entry) {
			t.Fatalf("topic %s was acknowledged, and has moved or vanished", reply.Entry.Topic)
		}
	}
}

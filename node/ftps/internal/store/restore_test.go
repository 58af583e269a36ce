package store

import (
	"errors"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/nodetest"
)

// finish closes the client's writer, as `pub` does before it exits.
func (c *cluster) finish() {
	c.Helper()
	c.client.writer.Close()
	c.await("the end of the publisher", func() bool { return c.client.ended })
	c.Kill(9)
}

// The witness is killed in the moment in which the publisher ends, and has had no heartbeat.
func TestAWitnessKnowsOfAllThatAPublisherWasToldBeforeItEnded(t *testing.T) {
	c := newCluster(t)
	backup := c.a.backup()
	c.Kill(c.c.id)
	c.Hold = func(p nodetest.Packet) bool {
		committed := c.a.current.topics["t"].next > 4 && len(c.a.proposals) == 0
		return committed && p.Kind == wire.Pulse && p.To == c.b.id
	}
	c.publish(3)
	c.finish()
	c.Kill(c.b.id)
	c.Hold = nil
	c.start(c.a.id, backup)
	c.restart(c.c)
	c.newClient()
	c.publish(1)
	c.expectFailure(c.restart(c.b), `lack lines 4 to 6 of topic "t"`)
}

func TestACopyThatIsHeardFirstDoesNotTakeTheOriginalWithIt(t *testing.T) {
	for _, lines := range []int{0, 1} {
		c := newCluster(t)
		c.Hold = func(p nodetest.Packet) bool { return p.From == c.b.id || p.To == c.b.id }
		original := c.restart(c.b)
		c.Network.Run(soon / 100)
		c.Start(4, new(testClient)) // so that the copy's incarnation is the later one
		c.Start(4, new(testClient))
		twin := c.start(4, original.backup())
		c.Network.Run(soon / 10)
		c.publish(lines)
		c.Network.Run(soon / 10)
		c.Hold = nil
		c.Network.Run(soon / 10)
		// A copy that has stored a line has become the store.
		stays, stops := original, twin
		if lines > 0 {
			stays, stops = twin, original
		}
		c.expectFailure(stops, "copy")
		c.Kill(stops.id)
		c.publish(1)
		c.expectLines(4+lines, stays)
	}
}

// The copy and the third store use a term's number again, and a publisher sends both sides the same batch.
func TestLogsThatEndAlikeAreStillToldApart(t *testing.T) {
	c := newCluster(t)
	c.Kill(9)
	disks := []storage.Image{c.a.backup(), c.b.backup(), c.c.backup()}
	c.Kill(c.c.id)
	fork := func(session uint64, one, other *testStore) {
		c.await("a leader", func() bool { return one.leads() || other.leads() })
		leader := one
		if other.leads() {
			leader = other
		}
		for _, session := range []uint64{session, 100} {
			batch := durable.Batch{From: wire.Member{Node: 9}, Count: 1, Data: []byte{0, 0}}
			leader.replica.Propose(new(wire.Coder).Encode(nil, &durable.Command{Topic: "t", Session: session, Batch: batch}))
		}
		c.Network.Run(soon / 10)
	}
	witness := c.start(c.a.id, disks[0])
	fork(1, witness, c.restart(c.b))
	c.Kill(witness.id)
	third := c.start(c.c.id, disks[2])
	fork(2, third, c.start(c.b.id, disks[1]))
	if witness.replica.Term() != third.replica.Term() {
		t.Fatalf("the terms are %d and %d", witness.replica.Term(), third.replica.Term())
	}
	witness = c.restart(witness)
	c.await("a failure", func() bool { return witness.failure != nil || third.failure != nil })
	if err := errors.Join(witness.failure, third.failure); !strings.Contains(err.Error(), "lack lines 4 to 5") {
		t.Errorf("got %v", err)
	}
}

// The leader's whole log is older than the witness's snapshot.
func TestAWitnessThatHasDiscardedThePartingStillNamesItsLines(t *testing.T) {
	c := newCluster(t)
	c.config.Retain = 2 << 10
	c.restartAll()
	c.publish(1)
	backup := c.b.backup()
	c.Kill(c.c.id)
	for range 40 {
		c.publish(1)
	}
	c.finish()
	c.Kill(c.a.id)
	restored, third := c.start(c.b.id, backup), c.restart(c.c)
	c.newClient()
	c.publish(1)
	c.Kill(restored.id)
	witness := c.restart(c.a)
	c.expectFailure(witness, `to 44 of topic "t"`)
	witness = c.acceptLoss(witness)
	c.publish(1)
	c.expectLines(6, third, c.restart(witness))
}

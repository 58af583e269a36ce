package store

import (
	"errors"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

func TestEveryStoreCanBeReplacedAndAFormerOneIsRefused(t *testing.T) {
	c := newCluster(t)
	var newcomers []*testStore
	for _, old := range []*testStore{c.a, c.b, c.c} {
		newcomer := c.replace(old, old.id)
		c.publish(1)
		c.await("a seat", newcomer.seated)
		newcomers = append(newcomers, newcomer)
	}
	c.expectFailure(c.start(4, c.c.backup()), "it has been replaced")
	for i, s := range newcomers {
		newcomers[i] = c.restart(s)
	}
	c.publish(1)
	c.expectLines(7, newcomers...)
}

func TestAStoreIsNotReplacedWhileItRuns(t *testing.T) {
	c := newCluster(t)
	newcomer := c.replace(c.b, 4)
	if c.Until(soon, newcomer.seated) {
		t.Fatal("a running store was replaced")
	}
	c.Kill(c.b.id)
	c.await("a seat", newcomer.seated)
	c.expectLines(3, newcomer)
}

func TestAnOldCopyIsRefusedByAStoreThatKnowsBetter(t *testing.T) {
	c := newCluster(t)
	backup := c.b.backup()
	c.publish(3)
	c.Network.Run(soon / 10)
	restored := c.start(c.b.id, backup)
	c.expectFailure(restored, "is an old copy")
	if _, err := New(c.config, restored, restored.backup(), restored); err == nil {
		t.Error("the old copy started again")
	}
	c.publish(1)
	c.expectLines(7, c.a, c.c)
}

func TestACopyOfARunningStoreIsRefused(t *testing.T) {
	c := newCluster(t)
	c.Kill(c.c.id)
	c.Start(4, new(testClient)) // so that the copy's incarnation is the later one
	c.expectFailure(c.start(4, c.b.backup()), "is a copy")
	c.publish(1)
	c.expectLines(4, c.a, c.b)
}

func TestOfTwoTwinsTheOldCopyStopsEvenIfItStartedFirst(t *testing.T) {
	for _, taken := range []string{"running", "stopped"} {
		t.Run(taken, func(t *testing.T) {
			c := newCluster(t)
			backup := c.b.backup()
			if taken == "stopped" {
				c.b = c.restart(c.b)
			}
			c.publish(3)
			c.Network.Run(soon / 10)
			c.Kill(c.a.id)
			c.Kill(c.b.id)
			c.Kill(c.c.id)
			old := c.start(4, backup)
			c.Network.Run(soon / 10)
			genuine := c.restart(c.b)
			c.expectFailure(old, "is a copy")
			c.expectLines(6, genuine, c.restart(c.a))
		})
	}
}

func TestASnapshotDoesNotReplaceLinesThatItLacks(t *testing.T) {
	for _, topic := range []string{"t", "other"} {
		t.Run(topic, func(t *testing.T) {
			c := newCluster(t)
			c.config.Retain = 2 << 10
			c.restartAll()
			c.publish(1)
			c.Network.Run(soon / 10)
			backup := c.b.backup()
			c.Kill(c.c.id)
			c.publish(1)
			c.publish(2)
			c.Network.Run(soon / 10)
			c.Kill(c.a.id)
			c.newClient()
			restored, third := c.start(c.b.id, backup), c.restart(c.c)
			c.client.writer = c.client.Writer(topic, publisher{c.client})
			for range 40 {
				c.publish(1)
			}
			c.Kill(restored.id)
			witness := c.restart(c.a)
			c.expectFailure(witness, `lack lines 5 to 7 of topic "t"`)
			if archive, err := ReadArchive(witness.backup()); err != nil || archive.Topics()[0].Next != 8 {
				t.Fatalf("the lines are not in the folder: %v", err)
			}
			witness = c.acceptLoss(witness)
			c.publish(1)
			if witness.failure != nil || third.failure != nil {
				t.Errorf("the stores failed with %v and %v", witness.failure, third.failure)
			}
		})
	}
}

// The third store cannot know better, so the loss is found only when the witness returns.
func TestLinesThatAnOldCopyHasLostAreNamedAndKept(t *testing.T) {
	for _, role := range []string{"leader", "follower"} {
		t.Run(role, func(t *testing.T) {
			c := newCluster(t)
			copied, witness := c.a, c.b
			if role == "follower" {
				copied, witness = witness, copied
			}
			backup := copied.backup()
			c.Kill(c.c.id)
			c.publish(3)
			c.Network.Run(soon / 20)
			c.Kill(witness.id)
			restored, third, old := c.start(copied.id, backup), c.restart(c.c), c.client
			c.await("the client's failure", func() bool { return old.failure != nil })
			if !errors.Is(old.failure, durable.ErrLost) || !strings.Contains(old.failure.Error(), "positions 4 to 6") {
				t.Errorf("the client got %v", old.failure)
			}
			c.newClient()
			c.publish(1)
			witness = c.restart(witness)
			c.expectFailure(restored, "is an old copy")
			c.expectFailure(witness, `lack lines 4 to 6 of topic "t"`)
			if archive, err := ReadArchive(witness.backup()); err != nil || archive.Topics()[0].Next != 7 {
				t.Fatalf("the lines are not in the folder: %v", err)
			}
			c.config.AcceptsLoss = 1000 // from an earlier loss
			witness = c.restart(witness)
			c.expectFailure(witness, `lack lines 4 to 6 of topic "t"`)
			c.expectLines(4, third, c.acceptLoss(witness))
		})
	}
}

// The copy and the third store both missed a term, and may use its number again.
func TestTwoLeadersOfOneTermAreFoundOut(t *testing.T) {
	c := newCluster(t)
	backup := c.b.backup()
	c.Kill(c.c.id)
	a := c.restart(c.a)
	c.restart(c.b)
	c.publish(3)
	c.finish()
	c.Kill(a.id)
	c.start(c.b.id, backup)
	third := c.restart(c.c)
	c.newClient()
	c.publish(3)
	if a.replica.Term() != third.replica.Term() {
		t.Fatalf("the terms are %d and %d", a.replica.Term(), third.replica.Term())
	}
	a = c.restart(a)
	c.await("a failure", func() bool { return a.failure != nil || third.failure != nil })
	if err := errors.Join(a.failure, third.failure); !strings.Contains(err.Error(), "lack lines 4 to 6") {
		t.Errorf("got %v", err)
	}
}

func TestALineageKnowsItsMoments(t *testing.T) {
	l := lineage{}.withPromise(1).withPromise(1).withPromise(3)
	for moment, want := range map[stamp]bool{{}: true, {1, 2}: true, {1, 3}: false, {3, 3}: true, {3, 4}: false, {5, 1}: false} {
		if l.includes(moment) != want {
			t.Errorf("%v includes %v: %t", l, moment, !want)
		}
	}
	for i := range uint32(maxLives) {
		l = l.withPromise(100 + i)
	}
	if len(l) != maxLives || !l.includes(stamp{3, 3}) || l.includes(stamp{3, 4}) {
		t.Errorf("got %v", l)
	}
}

func TestTheLargestSizeToRetainCounts(t *testing.T) {
	c := newCluster(t)
	c.config.Retain = 1 << 10
	small := c.restart(c.b)
	for range 20 {
		c.publish(1)
	}
	c.expectLines(23, small)
	if !strings.Contains(small.warnings, "all stores keep the largest") {
		t.Errorf("the warnings are %q", small.warnings)
	}
	c.restart(c.a)
	c.restart(c.c)
	c.await("the smaller size", func() bool { return small.current.topics["t"].oldest() > 1 })
}

func TestALeaderWhoseDiskHangsStepsDown(t *testing.T) {
	c := newCluster(t)
	c.a.hung = true
	c.publish(1)
	c.await("another leader", func() bool { return !c.a.leads() && (c.b.leads() || c.c.leads()) })
	c.publish(1)
	c.a.hung = false
	c.expectLines(5, c.a, c.b, c.c)
	if !strings.Contains(c.a.warnings, "the disk has not finished a write") {
		t.Errorf("the warnings are %q", c.a.warnings)
	}
}

func TestAClientLearnsThatItWaitsIfAMajorityNeedsADiskThatHangs(t *testing.T) {
	for _, role := range []string{"leader", "follower"} {
		c := newCluster(t)
		c.Kill(c.c.id)
		c.a.hung, c.b.hung, c.client.unsent = role == "leader", role == "follower", 1
		c.client.publish()
		c.await("the loss of the leader", func() bool { return c.client.Leaderless() > 4*c.client.port.TimeoutTicks })
		c.a.hung, c.b.hung = false, false
		c.await("the acknowledgement", func() bool { return c.client.stored == 4 })
	}
}

func TestAPublisherLearnsThatARestoredLogLacksItsMessages(t *testing.T) {
	c := &cluster{T: t, config: Config{Configured: 1, Retain: 1 << 20}}
	s := c.start(1, storage.Image{})
	c.newClient()
	c.publish(1)
	c.client.reader.Close()
	backup := s.backup()
	c.publish(1)
	c.start(1, backup)
	c.client.unsent = 1
	c.client.publish()
	c.await("the loss", func() bool { return errors.Is(c.client.failure, durable.ErrLost) })
}

func TestAReaderFromTheOldestPositionMissesNothingWhileTheLogIsTrimmed(t *testing.T) {
	c := &cluster{T: t, config: Config{Configured: 1, Retain: 1 << 10}}
	c.start(1, storage.Image{})
	c.newClient()
	c.client.reader.Close()
	for range 20 {
		c.publish(1)
		// Its own entry may be the one that pushes the oldest message out.
		late := new(testClient)
		c.client.Reader(durable.Subscription{Topic: "t", Start: durable.Oldest}, late)
		c.await("a message", func() bool { return late.delivered > 0 })
		if late.gone > 0 {
			t.Fatalf("it was told that %d messages are gone", late.gone)
		}
	}
}

// An auditor is a server that knows a log, and asks one store about it.
type auditor struct {
	store node.ID
	audit durable.Audit
}

func (a *auditor) Start(env node.Env) {
	port := wire.Open(env, testnet.Timing)
	port.Repeat(a.store, wire.Audit, wire.Stores, &a.audit)
}

func (*auditor) Receive(node.Env, node.ID, node.Message) {}
func (*auditor) Timer(node.Env, node.TimerID)            {}

func TestTheServersStopAStoreOfAnotherLog(t *testing.T) {
	c := newCluster(t)
	c.Start(7, &auditor{c.a.id, durable.Audit{Log: c.a.roster.log()}})
	c.expectLines(3, c.a)
	c.Start(8, &auditor{c.a.id, durable.Audit{Log: c.a.roster.log() + 2}})
	c.expectFailure(c.a, "the servers use the log")
}

package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
)

const waiterID node.ID = 8

// strand stops the stores, which have three lines, and starts a reader at Now. It is
// paused once it is stranded, so that it loses every race.
func (c *cluster) strand(name string) *testClient {
	for _, id := range storeIDs[:3] {
		c.Kill(id)
	}
	w := new(testClient)
	c.Start(waiterID, w)
	c.Network.Run(soon / 10)
	w.reader.Close()
	w.reader = w.Reader(durable.Subscription{Topic: "t", Name: name}, w)
	c.await("a stranded reader", w.reader.Stranded)
	c.Pause(waiterID, true)
	return w
}

func (c *cluster) restartAll() {
	c.a, c.b, c.c = c.restart(c.a), c.restart(c.b), c.restart(c.c)
}

func TestAReaderThatWaitedGetsExactlyTheLaterLines(t *testing.T) {
	for name, meanwhile := range map[string]func(*cluster){
		"one term": func(c *cluster) {
			c.restartAll()
			c.publish(5)
		},
		"two terms": func(c *cluster) {
			c.restartAll()
			c.publish(2)
			for _, s := range []*testStore{c.a, c.b, c.c} {
				if s.leads() {
					c.Kill(s.id)
				}
			}
			c.publish(3)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			w := c.strand(name)
			meanwhile(c)
			c.Pause(waiterID, false)
			c.await("the last line", func() bool { return w.reader.Next() == 9 })
			if w.delivered != 5 || w.failure != nil {
				t.Errorf("it got %d of 5 lines, and the failure %v", w.delivered, w.failure)
			}
		})
	}
}

func TestAReaderThatWaitedFailsIfTheStoresCannotGiveItTheLaterLines(t *testing.T) {
	for _, cause := range []string{"discarded", "restarted"} {
		t.Run(cause, func(t *testing.T) {
			c := newCluster(t)
			w := c.strand("")
			if cause == "discarded" {
				c.config.Retain = 1 << 10
			}
			c.restartAll()
			for range 20 {
				c.publish(1)
			}
			c.Network.Run(soon / 10)
			first := c.a.current.topics["t"].oldest()
			if cause == "restarted" {
				c.restartAll()
				first = 24
			}
			c.Pause(waiterID, false)
			c.await("a failure", func() bool { return w.failure != nil })
			if !strings.Contains(w.failure.Error(), fmt.Sprintf("before position %d ", first)) {
				t.Errorf("got %q, where %d is the first line that it could have", w.failure, first)
			}
		})
	}
}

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
	"github.com/lossybench/lossybench/node/nodetest"
)

// A testClient publishes a number of messages, large or empty, and reads them without acknowledging.
type testClient struct {
	*durable.Client
	port            *wire.Port
	writer          *durable.Writer
	reader          *durable.Reader
	unsent, stored  int
	delivered, gone int
	failure         error
	empty, ended    bool
}

const messageSize = 256 << 10

func (c *testClient) Start(env node.Env) {
	c.port = wire.Open(env, testnet.Timing)
	c.Client = durable.New(c.port, durable.Config{Stores: storeIDs}, c.publish)
	c.writer = c.Writer("t", publisher{c})
	c.reader = c.Reader(durable.Subscription{Topic: "t", Start: 1, ManualAcks: true}, c)
}

func (c *testClient) publish() {
	var payload []byte
	if !c.empty {
		payload = make([]byte, messageSize)
	}
	for c.unsent > 0 && c.writer.Publish(nil, payload) {
		c.unsent--
	}
}

func (c *testClient) Receive(_ node.Env, from node.ID, m node.Message) { c.Client.Receive(from, m) }

func (c *testClient) Timer(_ node.Env, id node.TimerID) {
	if c.Flush(); id == wire.TickTimer {
		c.port.Tick()
		c.Tick()
	}
}

func (c *testClient) Opened()                                  {}
func (c *testClient) Deliver(int, wire.Member, []byte, []byte) { c.delivered++ }
func (c *testClient) Gone(_, count int)                        { c.gone += count }
func (c *testClient) Ended(err error)                          { c.failure = err }

type publisher struct{ *testClient }

func (p publisher) Opened()          { p.publish() }
func (p publisher) Stored(count int) { p.stored += count }
func (p publisher) Ended(err error)  { p.failure, p.ended = err, true }

func TestAStuckReaderIsSentOneWindowAndHoldsNobodyBack(t *testing.T) {
	const total, window = 48, durable.FeedWindow / messageSize
	for _, retain := range []int{64 << 20, 6 << 20} {
		net, c := new(nodetest.Network), &testClient{unsent: total}
		startStore(t, net, 1, Config{Configured: 1, Retain: retain}, storage.Image{})
		net.Start(9, c)
		if net.Run(soon / 4); c.stored != total || c.delivered != window {
			t.Fatalf("%d messages were stored and %d delivered", c.stored, c.delivered)
		}
		net.Until(soon, func() bool {
			c.reader.Acknowledge(c.reader.Next())
			return c.delivered+c.gone == total
		})
		if c.delivered+c.gone != total || (c.gone > 0) != (retain < total*messageSize) {
			t.Errorf("with %d bytes retained, %d were delivered and %d gone", retain, c.delivered, c.gone)
		}
	}
}

func TestTheWindowBoundsEmptyMessagesToo(t *testing.T) {
	// A queue takes 32 bytes for each message, and the last batch may overshoot the window.
	const total, most = 400_000, 2 * durable.FeedWindow / 32
	net, c := new(nodetest.Network), &testClient{unsent: total, empty: true}
	startStore(t, net, 1, Config{Configured: 1, Retain: 64 << 20}, storage.Image{})
	net.Start(9, c)
	if net.Run(soon / 4); c.stored != total || c.delivered == 0 || c.delivered > most {
		t.Fatalf("%d messages were stored and %d delivered", c.stored, c.delivered)
	}
	net.Until(soon, func() bool {
		c.reader.Acknowledge(c.reader.Next())
		return c.delivered == total
	})
	if c.delivered != total {
		t.Errorf("%d of %d messages were delivered", c.delivered, total)
	}
}

func TestStoresFoundALogOnlyIfTheyAreAllThere(t *testing.T) {
	for _, c := range []struct {
		configured []int
		founded    int
		failure    string
	}{
		{[]int{3, 3}, 0, ""},
		{[]int{3, 3, 3}, 3, ""},
		{[]int{3, 3, 3, 3}, 3, "is not one of theirs"},
		{[]int{3, 2}, 0, "but another says"},
	} {
		net, founded, failures := new(nodetest.Network), 0, error(nil)
		var stores []*testStore
		for i, configured := range c.configured {
			stores = append(stores, startStore(t, net, storeIDs[i], Config{Configured: configured, Retain: 1 << 20}, storage.Image{}))
			net.Run(soon / 4)
		}
		for _, s := range stores {
			if failures = errors.Join(failures, s.failure); s.Founded() {
				founded++
			}
		}
		if founded != c.founded || (failures == nil) != (c.failure == "") || failures != nil && !strings.Contains(failures.Error(), c.failure) {
			t.Errorf("%v: %d stores founded a log, and the errors are %v", c.configured, founded, failures)
		}
	}
}

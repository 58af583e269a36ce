package store

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
	"github.com/lossybench/lossybench/node/nodetest"
)

const (
	syncTimer node.TimerID = 1
	soon                   = time.Second
)

// A testStore has a disk in memory, which a test may copy or hang.
type testStore struct {
	*Store
	id       node.ID
	disk     storage.Image
	update   storage.Update
	syncTime time.Duration
	hung     bool
	warnings string
	failure  error
}

func (s *testStore) Grew(string, int)      {}
func (s *testStore) Changed(Status)        {}
func (s *testStore) Confirmed(int)         {}
func (s *testStore) Warned(warning string) { s.warnings += warning }
func (s *testStore) Failed(err error)      { s.failure = err }

func (s *testStore) Write(u storage.Update) {
	s.update = u
	s.port.Env.SetTimer(syncTimer, s.syncTime)
}

func (s *testStore) Timer(env node.Env, id node.TimerID) {
	switch {
	case id != syncTimer:
		s.Store.Timer(env, id)
	case s.hung:
		env.SetTimer(syncTimer, time.Millisecond)
	default:
		s.disk.Apply(s.update)
		s.Synced()
	}
}

func (s *testStore) backup() storage.Image {
	image := s.disk
	image.Records = slices.Clone(image.Records)
	return image
}

func (s *testStore) leads() bool { return s.failure == nil && s.replica != nil && s.replica.Current() }

var storeIDs = []node.ID{1, 2, 3, 4}

func startStore(t *testing.T, net *nodetest.Network, id node.ID, config Config, disk storage.Image) *testStore {
	t.Helper()
	s := &testStore{id: id, disk: disk, syncTime: time.Millisecond}
	config.Timing, config.Stores, config.Copyable = testnet.Timing, storeIDs, true
	var err error
	if s.Store, err = New(config, s, s.backup(), s); err != nil {
		t.Fatal(err)
	}
	net.Start(id, s)
	return s
}

// A cluster is three stores, of which a leads at first, and a client.
type cluster struct {
	*testing.T
	nodetest.Network
	config  Config
	a, b, c *testStore
	client  *testClient
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{T: t, config: Config{Configured: 3, Retain: 64 << 20}}
	var stores []*testStore
	for _, id := range storeIDs[:3] {
		stores = append(stores, c.start(id, storage.Image{}))
	}
	c.newClient()
	c.publish(3)
	leader := slices.IndexFunc(stores, (*testStore).leads)
	c.a, c.b, c.c = stores[leader], stores[(leader+1)%3], stores[(leader+2)%3]
	c.Network.Run(soon / 10)
	return c
}

func (c *cluster) start(id node.ID, disk storage.Image) *testStore {
	c.Helper()
	return startStore(c.T, &c.Network, id, c.config, disk)
}

func (c *cluster) restart(s *testStore) *testStore { return c.start(s.id, s.backup()) }

func (c *cluster) replace(s *testStore, at node.ID) *testStore {
	config := c.config
	config.Replaces = s.Seat()
	return startStore(c.T, &c.Network, at, config, storage.Image{})
}

// acceptLoss restarts a store as its message says.
func (c *cluster) acceptLoss(s *testStore) *testStore {
	_, number, _ := strings.Cut(s.failure.Error(), "--accept-loss ")
	config := c.config
	config.AcceptsLoss, _ = strconv.Atoi(number)
	return startStore(c.T, &c.Network, s.id, config, s.backup())
}

func (c *cluster) newClient() {
	c.client = &testClient{empty: true}
	c.Start(9, c.client)
}

func (c *cluster) await(what string, done func() bool) {
	c.Helper()
	if !c.Until(soon, done) {
		c.Fatalf("waited in vain for %s; the client says %v", what, c.client.failure)
	}
}

func (c *cluster) publish(count int) {
	c.Helper()
	want := c.client.stored + count
	c.client.unsent = count
	c.client.publish()
	c.await("an acknowledgement", func() bool { return c.client.stored == want })
}

func (c *cluster) expectFailure(s *testStore, want string) {
	c.Helper()
	c.await(want, func() bool { return s.failure != nil })
	if !strings.Contains(s.failure.Error(), want) {
		c.Fatalf("got %q, want %q", s.failure, want)
	}
}

func (c *cluster) expectLines(want int, stores ...*testStore) {
	c.Helper()
	c.Network.Run(soon / 5)
	for _, s := range stores {
		if got := s.current.topics["t"]; s.failure != nil || got.oldest() != 1 || got.next != want+1 {
			c.Fatalf("store %d has lines %d to %d of %d, and the failure %v", s.Seat(), got.oldest(), got.next-1, want, s.failure)
		}
	}
}

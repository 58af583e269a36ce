package server

import (
	"testing"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/store"
	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
)

// A quickStore is a real store whose writes are done by its next timer.
type quickStore struct {
	*store.Store
	writing bool
}

func (s *quickStore) Write(storage.Update) { s.writing = true }
func (*quickStore) Grew(string, int)       {}
func (*quickStore) Changed(store.Status)   {}
func (*quickStore) Confirmed(int)          {}
func (*quickStore) Warned(string)          {}
func (*quickStore) Failed(error)           {}

func (s *quickStore) Timer(env node.Env, id node.TimerID) {
	if s.writing {
		s.writing = false
		s.Synced()
	}
	s.Store.Timer(env, id)
}

func (c *cluster) startStore(id node.ID, config store.Config) {
	s := new(quickStore)
	config.Timing, config.Gossip, config.Retain = testnet.Timing, gossipID, 1<<20
	var err error
	if s.Store, err = store.New(config, s, storage.Image{}, s); err != nil {
		c.t.Fatal(err)
	}
	c.Start(id, s)
}

func TestARestartedServerCreatesNoPlainTopicWhileTheStoresAreAway(t *testing.T) {
	for name, meanwhile := range map[string]func(*cluster){
		"nothing else":           func(*cluster) {},
		"gossip restarts":        func(c *cluster) { c.Start(gossipID, gossip.New(testnet.Timing)) },
		"a store has no log yet": func(c *cluster) { c.startStore(51, store.Config{Configured: 3, Replaces: 2}) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, Config{Servers: 1, AsksStores: true}, 1)
			c.startStore(50, store.Config{Configured: 1})
			c.Run(soon)
			c.Pause(50, true)
			meanwhile(c)
			c.Run(soon)
			c.restart(1)
			c.Run(soon)
			c.announce(1, "t", directory.Unsure)
			c.Pause(50, false)
			c.Run(soon)
			c.announce(1, "t", directory.Found)
		})
	}
}

package byhand

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/store"
)

const storeFiles = "store"

func newStoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "store --data DIR --gossip HOST:PORT",
		Short: "Run one replica of the log of durable topics",
		Long: `Run one of the stores that keep the topics with --qos durable. Each store needs a
folder of its own. New stores start to work once all that are configured have met.
After that they acknowledge a publication when a majority has it on disk, and a
store may come back at any address. A store stops with status 1 if its disk is full
or its files are damaged, and if its folder is a copy or belongs to another log.

To replace a store, stop it, and start one with an empty folder and --replace.
lossybench ftps status shows the stores' numbers.`,
		Example: `  for i in 1 2 3; do lossybench ftps store --stores 3 --data data/$i --gossip 127.0.0.1:7400 & done`,
		Args:    cobra.NoArgs,
	}
	config := store.Config{Copyable: true}
	cmd.Flags().IntVar(&config.Configured, "stores", 3, "the configured number `N` of stores: give each the same")
	data := cmd.Flags().String("data", "", "the folder `DIR` of this store's files, which is created if need be (required)")
	retain := cmd.Flags().String("retain", "256MiB", "the `SIZE` of the log, on disk and in memory; older publications are discarded, and the largest size of all stores counts")
	cmd.Flags().IntVar(&config.Replaces, "replace", 0, "with an empty folder, take the place of the store with this `NUMBER`, which has stopped")
	cmd.Flags().IntVar(&config.AcceptsLoss, "accept-loss", 0, "give up the lines that the other stores lack; the `NUMBER` is in the message that named them")
	return withGossip(cmd, func([]string) (_ role, err error) {
		config.Retain, err = store.ParseRetain(*retain)
		if err != nil {
			return nil, fmt.Errorf("the size to retain: %w", err)
		}
		return storeRole(config, *data)
	})
}

// storeRole ends with an error if its files are damaged or cannot be written.
func storeRole(config store.Config, dir string) (role, error) {
	switch {
	case dir == "":
		return nil, errors.New("--data is required: give each store a folder of its own")
	case config.Configured == 0:
		return nil, errors.New("--stores must be at least 1")
	case config.Configured < 1 || config.Configured > durable.MaxStores:
		return nil, fmt.Errorf("there can be 1 to %d stores, not %d", durable.MaxStores, config.Configured)
	case config.Replaces < 0 || config.Replaces > config.Configured:
		return nil, fmt.Errorf("there is no store %d to replace: the stores are numbered from 1 to %d", config.Replaces, config.Configured)
	case config.Replaces != 0 && config.Configured < 3:
		return nil, errors.New("a store can be replaced only if the others are a majority, which takes at least 3 stores")
	}
	return withDisk(dir, storeFiles, func(ctx context.Context, p process, k *keeper, image storage.Image) error {
		runtime.GOMAXPROCS(2) // the event loop goes on while the disk is written
		s := &storeProcess{keeper: k, Journal: deployed.Journal{Log: p.log}, updates: make(chan storage.Update, 1)}
		config.Gossip, config.Timing = p.gossip, deployed.TimingWith(p.gossip)
		config.Epoch = time.Duration(time.Now().UnixNano()) - clock.System{}.Now()
		var err error
		if s.Store, err = store.New(config, s, image, s); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
		switch {
		case s.Founded():
		case config.Replaces != 0:
			s.Printf("waiting to replace store %d, until it has stopped and a majority of the stores runs", config.Replaces)
		default:
			s.Printf("waiting until all %d stores have met", config.Configured)
		}
		var writer sync.WaitGroup
		writer.Go(func() {
			for update := range s.updates {
				s.synced.Store(k.Write(update) == nil)
				eventloop.Wake(p.node)
			}
		})
		defer writer.Wait()
		defer close(s.updates)
		return p.node.Run(ctx, s)
	}), nil
}

// A storeProcess is a store whose disk is written by another goroutine.
type storeProcess struct {
	*store.Store
	*keeper
	deployed.Journal
	updates chan storage.Update
	synced  atomic.Bool
	status  store.Status
}

// Write implements [store.Disk].
func (s *storeProcess) Write(u storage.Update) { s.updates <- u }

// Input is the writer's wake-up.
func (s *storeProcess) Input(node.Env, []byte) {
	if s.synced.Swap(false) {
		s.Synced()
	}
}

// Grew implements [store.EventSink].
func (*storeProcess) Grew(string, int) {}

// Confirmed implements [store.EventSink].
func (*storeProcess) Confirmed(int) {}

// Warned implements [store.EventSink].
func (s *storeProcess) Warned(warning string) { s.Printf("%s", warning) }

// Changed implements [store.EventSink].
func (s *storeProcess) Changed(now store.Status) {
	before := s.status
	if now.Seated && !before.Seated {
		s.Printf("keeping the log as store %d", s.Seat())
	}
	switch {
	case now.Leads && !before.Leads:
		s.Printf("leading the stores in term %d", now.Term)
	case before.Leads && !now.Leads:
		s.Printf("no longer leading the stores")
	case now.CaughtUp && !before.CaughtUp:
		s.Printf("up to date with the leader of term %d", now.Term)
	}
	s.status = now
}

package byhand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/store"
)

const storeFiles = "store"

// StoreOptions describe one store of durable topics.
type StoreOptions struct {
	// Stores is the configured number of stores, which is 3 by default.
	Stores int
	// Data is the folder of this store's files. It is required.
	Data string
	// Retain is the size of the log, such as 1GiB. The default is 256MiB.
	Retain string
	// Replace is the number of the store whose place one with an empty folder takes,
	// or 0. That store must have stopped.
	Replace int
	// AcceptLoss is the number with which the store reported lines that the others lack.
	AcceptLoss int
}

// Store returns one of the stores that keep durable topics. It ends with an error if
// its files are damaged or cannot be written.
func Store(options StoreOptions) (Role, error) {
	retain, err := store.ParseRetain(cmp.Or(options.Retain, "256MiB"))
	config := store.Config{Configured: cmp.Or(options.Stores, 3), Retain: retain, Replaces: options.Replace, AcceptsLoss: options.AcceptLoss, Copyable: true}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the size to retain: %w", err)
	case config.Configured < 1 || config.Configured > durable.MaxStores:
		return nil, fmt.Errorf("there can be 1 to %d stores, not %d", durable.MaxStores, config.Configured)
	case options.Replace < 0 || options.Replace > config.Configured:
		return nil, fmt.Errorf("there is no store %d to replace: the stores are numbered from 1 to %d", options.Replace, config.Configured)
	case options.Replace != 0 && config.Configured < 3:
		return nil, errors.New("a store can be replaced only if the others are a majority, which takes at least 3 stores")
	case options.Data == "":
		return nil, errors.New("a store needs a folder for its data")
	}
	return withDisk(options.Data, storeFiles, func(ctx context.Context, p Process, k *keeper, image storage.Image) error {
		config, s := config, &storeProcess{keeper: k, Journal: deployed.Journal{Log: p.Log}, updates: make(chan storage.Update, 1)}
		config.Gossip, config.Timing = p.gossipID(), deployed.TimingWith(p.gossipID())
		config.Epoch = time.Duration(time.Now().UnixNano()) - clock.System{}.Now()
		var err error
		if s.Store, err = store.New(config, s, image, s); err != nil {
			return fmt.Errorf("%s: %w", options.Data, err)
		}
		switch {
		case s.Founded():
		case options.Replace != 0:
			s.Printf("waiting to replace store %d, until it has stopped and a majority of the stores runs", options.Replace)
		default:
			s.Printf("waiting until all %d stores have met", config.Configured)
		}
		var writer sync.WaitGroup
		writer.Go(func() {
			for update := range s.updates {
				s.synced.Store(k.Write(update) == nil)
				eventloop.Wake(p.Node)
			}
		})
		defer writer.Wait()
		defer close(s.updates)
		return p.Node.Run(ctx, s)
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

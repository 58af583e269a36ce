package cli

import (
	"context"
	"errors"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/node/ftps/byhand"
)

func newStoreCommand(app *app) *cobra.Command {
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
	var options byhand.StoreOptions
	cmd.Flags().IntVar(&options.Stores, "stores", 3, "the configured number `N` of stores: give each the same")
	cmd.Flags().StringVar(&options.Data, "data", "", "the folder `DIR` of this store's files, which is created if need be (required)")
	cmd.Flags().StringVar(&options.Retain, "retain", "256MiB", "the `SIZE` of the log, on disk and in memory; older publications are discarded, and the largest size of all stores counts")
	cmd.Flags().IntVar(&options.Replace, "replace", 0, "with an empty folder, take the place of the store with this `NUMBER`, which has stopped")
	cmd.Flags().IntVar(&options.AcceptLoss, "accept-loss", 0, "give up the lines that the other stores lack; the `NUMBER` is in the message that named them")
	return app.withGossip(cmd, func([]string) (byhand.Role, error) {
		switch {
		case options.Data == "":
			return nil, errors.New("--data is required: give each store a folder of its own")
		case options.Stores == 0:
			return nil, errors.New("--stores must be at least 1")
		}
		role, err := byhand.Store(options)
		return func(ctx context.Context, p byhand.Process) error {
			runtime.GOMAXPROCS(2) // the event loop goes on while the disk is written
			return role(ctx, p)
		}, err
	})
}

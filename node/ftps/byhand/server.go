package byhand

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/server"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const groups = 8

func newGossipCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gossip",
		Short: "Run the service through which servers and groups are found",
		Long: `Run the service through which servers and groups are found. It stores nothing:
started again at the same address, it is refilled by the others.`,
		Example: `  lossybench ftps gossip --listen 127.0.0.1:7400`,
		Args:    cobra.NoArgs,
	}
	network := addListenFlags(cmd, defaultGossipAddress)
	cmd.PreRunE = func(*cobra.Command, []string) error { return network.check() }
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return play(cmd, network.Network, netip.AddrPort{}, func(ctx context.Context, p process) error {
			return p.node.Run(ctx, gossip.New(deployed.Timing))
		})
	}
	return cmd
}

func newServerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "server --gossip HOST:PORT",
		Short: "Run one replica of the list of topics",
		Long: `Run one replica of the list of topics. The servers start to serve once all that
are configured have met, and go on creating topics while a majority is together.`,
		Example: `  lossybench ftps server --gossip 127.0.0.1:7400 --servers 3`,
		Args:    cobra.NoArgs,
	}
	servers := cmd.Flags().Int("servers", 3, "the configured number `N` of servers: give each the same")
	data := cmd.Flags().String("data", "", "keep the list of topics in the folder `DIR`, across restarts; each server needs its own")
	return withGossip(cmd, func([]string) (role, error) { return serverRole(*servers, *data) })
}

// serverRole returns one of a number of servers. It keeps its topics across restarts in
// the folder dir, unless that is empty.
func serverRole(configured int, dir string) (role, error) {
	if configured < 1 || configured > server.MaxServers {
		return nil, fmt.Errorf("there can be 1 to %d servers, not %d", server.MaxServers, configured)
	}
	newServer := func(p process) *server.Server {
		config := server.Config{Timing: deployed.Timing, Gossip: p.gossip, Servers: configured, Groups: groups, Restores: true, AsksStores: true}
		return server.New(config, &serverLog{Journal: deployed.Journal{Log: p.log}, configured: configured})
	}
	if dir == "" {
		return func(ctx context.Context, p process) error { return p.node.Run(ctx, newServer(p)) }, nil
	}
	return withDisk(dir, "server", func(ctx context.Context, p process, k *keeper, image storage.Image) error {
		s := newServer(p)
		if err := s.Keep(k, image); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
		return p.node.Run(ctx, s)
	}), nil
}

// A serverLog is a [server.EventSink] for a person.
type serverLog struct {
	deployed.Journal
	configured int
	served     bool
}

func (s *serverLog) Install(g wire.Group, view wire.View) {
	s.Journal.Install(g, view)
	if missing := s.configured - len(view.Members); missing > 0 && !s.served {
		s.Printf("%d of the %d configured servers are missing", missing, s.configured)
	}
}

func (s *serverLog) Adopt(entries []directory.Entry) {
	s.served = true
	topics := map[string]bool{}
	for _, e := range entries {
		topics[e.Topic] = true
	}
	delete(topics, directory.LogTopic)
	s.Printf("serving; topics so far: %d", len(topics))
}

func (*serverLog) Hold(directory.Entry) {}

func (s *serverLog) Commit(e directory.Entry) {
	if e.Topic == directory.LogTopic {
		s.Printf("the durable topics are in the log %s", e.Log)
		return
	}
	s.Printf("topic %q is in %s, with QoS %q", e.Topic, deployed.GroupName(e.Group()), e.Stack.Name)
}

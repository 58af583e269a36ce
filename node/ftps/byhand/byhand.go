// Package byhand is the processes of `lossybench ftps`: FTPS on the host's own
// network, with no orchestrator. Its publisher and subscriber are built on
// package pubsub.
package byhand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"sync"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/server"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/ftps/pubsub"
)

const groups = 8

// A Process is where a role runs.
type Process struct {
	// Node comes from [pubsub.Listen].
	Node *pubsub.Node
	// Gossip is the gossip service, for every other role.
	Gossip netip.AddrPort
	// Payloads come from In and go to Out. Log takes views and events.
	In       io.Reader
	Out, Log io.Writer
}

func (p Process) gossipID() node.ID { return eventloop.IDOf(p.Gossip) }

// A Role runs until its work is done or ctx ends, and closes the node.
type Role func(context.Context, Process) error

// Gossip is the gossip service.
func Gossip(ctx context.Context, p Process) error {
	return p.Node.Run(ctx, gossip.New(deployed.Timing))
}

// Server returns one of a number of servers. It keeps its topics across restarts in
// the folder dir, unless that is empty.
func Server(configured int, dir string) (Role, error) {
	if configured < 1 || configured > server.MaxServers {
		return nil, fmt.Errorf("there can be 1 to %d servers, not %d", server.MaxServers, configured)
	}
	newServer := func(p Process) *server.Server {
		config := server.Config{Timing: deployed.Timing, Gossip: p.gossipID(), Servers: configured, Groups: groups, Restores: true, AsksStores: true}
		return server.New(config, &serverLog{Journal: deployed.Journal{Log: p.Log}, configured: configured})
	}
	if dir == "" {
		return func(ctx context.Context, p Process) error { return p.Node.Run(ctx, newServer(p)) }, nil
	}
	return withDisk(dir, "server", func(ctx context.Context, p Process, k *keeper, image storage.Image) error {
		s := newServer(p)
		if err := s.Keep(k, image); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
		return p.Node.Run(ctx, s)
	}), nil
}

// connected makes a role of a client's work. The client leaves in good order even after an interrupt.
func connected(work func(context.Context, *pubsub.Client, Process) error) Role {
	return func(ctx context.Context, p Process) error {
		p.Log = &sharedLog{log: cmp.Or(p.Log, io.Discard)}
		c, err := pubsub.Connect(ctx, pubsub.Config{Gossip: p.Gossip, Node: p.Node, Log: p.Log})
		if err == nil {
			err = work(ctx, c, p)
			err = cmp.Or(err, c.Close(context.WithoutCancel(ctx)))
		}
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			return nil
		}
		return err
	}
}

// A sharedLog takes lines from a client's event loop and from its role.
type sharedLog struct {
	mu  sync.Mutex
	log io.Writer
}

func (s *sharedLog) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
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

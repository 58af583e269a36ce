// Package byhand is the processes of `lossybench ftps`: FTPS on the host's own
// network, with no orchestrator. A [Process] holds an internal type, so other
// modules use the command.
package byhand

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/server"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Processes that are started one by one could not be made to agree on these, so they are fixed.
var timing = wire.Timing{Heartbeat: 100 * time.Millisecond, Timeout: 2 * time.Second}

const groups = 8

// A Process is where a role runs.
type Process struct {
	Node *eventloop.Solo
	// Gossip is the gossip service, for every other role.
	Gossip node.ID
	// Payloads come from In and go to Out. Log takes views and events.
	In       io.Reader
	Out, Log io.Writer
}

// A Role runs until its work is done or ctx ends, and closes the node.
type Role func(context.Context, Process) error

// Gossip is the gossip service.
func Gossip(ctx context.Context, p Process) error { return p.Node.Run(ctx, gossip.New(timing)) }

// Server returns one of a number of servers.
func Server(configured int) (Role, error) {
	if configured < 1 || configured > server.MaxServers {
		return nil, fmt.Errorf("there can be 1 to %d servers, not %d", server.MaxServers, configured)
	}
	return func(ctx context.Context, p Process) error {
		config := server.Config{Timing: timing, Gossip: p.Gossip, Servers: configured, Groups: groups, Restores: true}
		return p.Node.Run(ctx, server.New(config, &serverLog{journal: journal{p.Log}, configured: configured}))
	}, nil
}

// A journal writes what happens to a member.
type journal struct{ log io.Writer }

func (j journal) printf(format string, args ...any) { fmt.Fprintf(j.log, format+"\n", args...) }

func (j journal) Install(g wire.Group, view wire.View) {
	addresses := make([]string, len(view.Members))
	for rank, m := range view.Members {
		addresses[rank] = address(m)
	}
	j.printf("view %d of %s: %s", view.ID.Counter, groupName(g), strings.Join(addresses, " "))
}

func (j journal) Notify(g wire.Group, event wire.Event) {
	if event == wire.Evicted {
		j.printf("evicted from %s: the others went on without this process", groupName(g))
	}
}

func address(m wire.Member) string { return eventloop.AddressOf(m.Node).String() }

func groupName(g wire.Group) string {
	if g == wire.Servers {
		return "the servers"
	}
	return fmt.Sprint("group ", g.Number())
}

// A serverLog is a [server.Witness] for a person.
type serverLog struct {
	journal
	configured int
	served     bool
}

func (s *serverLog) Install(g wire.Group, view wire.View) {
	s.journal.Install(g, view)
	if missing := s.configured - len(view.Members); missing > 0 && !s.served {
		s.printf("%d of the %d configured servers are missing", missing, s.configured)
	}
}

func (s *serverLog) Adopt(entries []directory.Entry) {
	s.served = true
	s.printf("serving; topics so far: %d", len(entries))
}

func (*serverLog) Hold(directory.Entry) {}

func (s *serverLog) Commit(e directory.Entry) {
	s.printf("topic %q is in %s, with QoS %q", e.Topic, groupName(e.Group()), e.Stack.Name)
}

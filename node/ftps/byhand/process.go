package byhand

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/netip"
	"runtime"
	"sync"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/pubsub"
)

// A process is where a role runs.
type process struct {
	node   *pubsub.Node
	gossip node.ID
	// Payloads come from in and go to out. log takes views and events.
	in       io.Reader
	out, log io.Writer
}

// A role runs until its work is done or ctx ends, and closes the node.
type role func(context.Context, process) error

// play takes no address for the gossip service itself.
func play(cmd *cobra.Command, network pubsub.Network, gossip netip.AddrPort, r role) error {
	port, err := pubsub.Listen(network)
	if err != nil {
		return err
	}
	self := eventloop.AddressOf(port.Self())
	p := process{port, eventloop.IDOf(cmp.Or(gossip, self)), cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()}
	eventloop.Enter(port, p.gossip)
	cmd.PrintErrln("listening on", self)
	if network.Exposed() {
		cmd.PrintErrln("warning: there is no authentication: whoever reaches this port can read, publish and disrupt; use --transport tls with --certs")
	}
	// There is one event loop. More threads only wake each other, which adds latency.
	runtime.GOMAXPROCS(1)
	return r(cmd.Context(), p)
}

// connected makes a role of a client's work. The client leaves in good order even after an interrupt.
func connected(work func(context.Context, *pubsub.Client, process) error) role {
	return func(ctx context.Context, p process) error {
		p.log = &sharedLog{log: p.log}
		c, err := pubsub.Connect(ctx, pubsub.Config{Gossip: eventloop.AddressOf(p.gossip), Node: p.node, Log: p.log})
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

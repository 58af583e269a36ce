package orchestrator

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
)

// spawn starts some nodes, and waits until they are listening.
func (c *Cluster) spawn(ctx context.Context, ids []node.ID, incarnation int) error {
	starts, starting := errgroup.WithContext(ctx)
	// A new process sleeps for some milliseconds in one of gVisor's initialisers.
	const startsPerCore = 4
	starts.SetLimit(startsPerCore * runtime.GOMAXPROCS(0))
	for i, id := range ids {
		c.progress("starting nodes", i, len(ids))
		starts.Go(func() (err error) {
			if err = starting.Err(); err == nil {
				c.nodes[id], err = c.launch(id, incarnation)
			}
			if err != nil {
				return fmt.Errorf("starting node %d: %w", id, err)
			}
			return nil
		})
	}
	if err := starts.Wait(); err != nil {
		return err
	}
	return c.await(ctx, ids, "start")
}

func (c *Cluster) launch(id node.ID, incarnation int) (*member, error) {
	order, err := c.attachOrder(id, incarnation)
	if err != nil {
		return nil, err
	}
	if c.hasShells() {
		c.attachShells(&order)
	}
	m := &member{id: id, incarnation: incarnation, pendingReplies: 1}
	if m.Handle, err = c.launcher.Launch(order); err != nil {
		return nil, err
	}
	c.watchers.Go(func() { c.watch(m) })
	return m, nil
}

func (c *Cluster) attachOrder(id node.ID, incarnation int) (order control.Attach, err error) {
	network := c.shape.Network
	order = control.Attach{
		Network: stack.Config{
			Backend: c.config.Backend, Node: int(id), MTU: network.PacketSize(), BufferBytes: c.bufferBytes, ECN: c.usesECN,
			DefaultTCP: transport.TCPOptions{InitialWindow: c.config.Transport.TCPInitialWindow},
		},
		Incarnation: incarnation, Transport: c.config.Transport, RoundTrip: c.roundTrip,
		Role:        *c.roles.Of(id),
		MessageCost: c.config.MessageCost, LowerPriority: c.config.LowerPriority, QlogDir: c.config.QlogDir, Trace: c.shape.Trace,
	}
	order.Network.Multicast = !order.Role.Runtime.UsesTransport()
	order.Network.Loopback = order.Role.Runtime == role.Sockets
	if c.isProgram(id) {
		c.attachProgram(&order)
		return order, nil
	}
	if c.config.ProfileDir != "" {
		order.ProfileFile = filepath.Join(c.config.ProfileDir, fmt.Sprintf("node-%d.%d.pprof", id, incarnation))
	}
	if c.mayEncrypt() {
		order.KeyFile = c.keyFile()
		order.Credentials, err = c.authority.Issue(transport.Peer(id))
	}
	return order, err
}

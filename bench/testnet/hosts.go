package testnet

import (
	"context"
	"net"
	"strings"
	"sync"

	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/node"
)

// hosts hands each node's incarnations to the test. It is the testbed's watcher.
type hosts struct {
	named map[string][]node.ID
	// booted is signalled when a node has a new incarnation, and its lock guards the machines.
	booted   *sync.Cond
	machines []machine // by id
}

type machine struct {
	services []func(context.Context, node.Host)
	// restarts is ahead of life while the next incarnation boots.
	restarts int
	life     *life
}

// A life is one incarnation. It is a [node.Host] that also knows the test's own names.
type life struct {
	node.Host
	named   map[string][]node.ID
	ctx     context.Context
	serving sync.WaitGroup
}

func newHosts(p plan) *hosts {
	return &hosts{named: p.named, booted: sync.NewCond(new(sync.Mutex)), machines: make([]machine, p.Nodes+1)}
}

// run is the code of every node. After a stop, the node lasts until its services have returned.
func (h *hosts) run(ctx context.Context, host node.Host) error {
	l := &life{Host: host, named: h.named, ctx: ctx}
	h.booted.L.Lock()
	m := &h.machines[host.Self()]
	if m.life == nil || m.life.Incarnation() < l.Incarnation() {
		m.life = l
	}
	for _, serve := range m.services {
		l.start(serve)
	}
	h.booted.L.Unlock()
	h.booted.Broadcast()
	<-ctx.Done()
	h.booted.L.Lock() // No service starts after this.
	serving := &l.serving
	h.booted.L.Unlock()
	serving.Wait()
	return nil
}

// await needs the lock.
func (h *hosts) await(id node.ID) *machine {
	m := &h.machines[id]
	for m.life == nil || m.life.Incarnation() < m.restarts {
		h.booted.Wait()
	}
	return m
}

func (h *hosts) latest(id node.ID) node.Host {
	h.booted.L.Lock()
	defer h.booted.L.Unlock()
	return h.await(id).life
}

func (h *hosts) add(id node.ID, serve func(context.Context, node.Host)) {
	h.booted.L.Lock()
	defer h.booted.L.Unlock()
	m := h.await(id)
	m.services = append(m.services, serve)
	m.life.start(serve)
}

func (h *hosts) Fault(f node.Fault) {
	h.booted.L.Lock()
	defer h.booted.L.Unlock()
	for _, id := range f.Nodes {
		if f.Action == node.FaultRestart {
			h.machines[id].restarts++
		}
	}
}

func (*hosts) Observe(node.Observation) error { return nil }
func (*hosts) Holder(string) node.ID          { return 0 }

func (l *life) start(serve func(context.Context, node.Host)) {
	if l.ctx.Err() == nil {
		l.serving.Go(func() { serve(l.ctx, l) })
	}
}

func (l *life) Listen(network, address string) (net.Listener, error) {
	return l.Host.Listen(network, l.translate(address))
}

func (l *life) ListenPacket(network, address string) (net.PacketConn, error) {
	return l.Host.ListenPacket(network, l.translate(address))
}

func (l *life) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return l.Host.Dial(ctx, network, l.translate(address))
}

func (l *life) translate(address string) string {
	name, port, _ := net.SplitHostPort(address) // The host complains of a wrong one.
	ids := l.named[strings.ToLower(name)]
	if ids == nil {
		return address
	}
	return net.JoinHostPort(stack.HostName(int(ids[0])), port)
}

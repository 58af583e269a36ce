package testnet

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/orchestrator"
)

// A Network is the hosts of one test, and the links between them. Any of the test's goroutines may call its methods.
type Network struct {
	t     testing.TB
	spec  trial.Spec
	hosts *hosts
	bed   *trial.Testbed
	// turn holds, while nobody else uses the testbed, the function that takes it from its follower.
	// It is a channel, since a mutex would stop virtual time.
	turn chan func()
}

func start(t testing.TB, p plan) (*Network, error) {
	n := &Network{t: t, hosts: newHosts(p), turn: make(chan func(), 1)}
	workload := node.Workload{Name: "testnet", Roles: p.Names, Run: n.hosts.run}
	spec, err := trial.NewSpec(workload, node.Setup{Nodes: p.Nodes, Seed: p.Seed, Faults: true, Endless: true}, nil)
	spec.Network, spec.Timeout = p.network, time.Minute
	settings, settingsErr := transport.Configure("tcp", nil)
	if err := errors.Join(err, settingsErr, spec.CheckBackend(backend.Virtual)); err != nil {
		return nil, err
	}
	ctx := context.Background()
	cluster, err := orchestrator.Start(ctx, orchestrator.Config{Backend: backend.Virtual, Transport: settings}, spec)
	if err != nil {
		return nil, err
	}
	n.spec, n.bed = spec, cluster.Testbed(ctx, n.hosts)
	if err = n.bed.SetUp(ctx); err == nil {
		err = n.bed.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, cluster.Close())
	}
	n.release()
	t.Cleanup(func() {
		n.acquire()
		if err := cluster.Close(); err != nil {
			t.Error("testnet:", err)
		}
		synctest.Wait() // What the hosts' ends have woken may still use t.
	})
	return n, nil
}

// release gives the testbed to a goroutine that applies faults when they are due.
func (n *Network) release() {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for ctx.Err() == nil {
			err := n.bed.Advance(ctx, fault.Never)
			if err != nil && !errors.Is(err, context.Canceled) {
				n.t.Error("testnet:", err)
				return
			}
		}
	}()
	n.turn <- func() {
		cancel()
		<-ended
	}
}

func (n *Network) acquire() {
	takeOver := <-n.turn
	takeOver()
}

// Fault applies a fault before it returns, such as "partition 1|rest", "crash 2 for 5s" or "heal".
// A line that starts with a time or with "every" happens later. A wrong line fails the test.
func (n *Network) Fault(line string) {
	n.t.Helper()
	f, err := n.spec.ReadFault(line, backend.Virtual)
	if err == nil {
		n.acquire()
		err = n.bed.Do(fault.WithGroups([]fault.Fault{f}, n.hosts.named)[0])
		n.release()
	}
	if err != nil {
		n.t.Fatal("testnet:", err)
	}
}

// Host returns the latest incarnation of a host, whose ids start at 1. A restart makes a
// new one, and the sockets of the old one stay dead.
func (n *Network) Host(id int) node.Host {
	n.t.Helper()
	n.check(id)
	return n.hosts.latest(node.ID(id))
}

// Go calls serve in a new goroutine now, and again after each restart of the host.
// Its context ends when the host is killed, crashed or stopped, or the test is over.
func (n *Network) Go(id int, serve func(ctx context.Context, host node.Host)) {
	n.t.Helper()
	n.check(id)
	n.hosts.add(node.ID(id), func(ctx context.Context, host node.Host) {
		defer reportPanic(n.t)
		serve(ctx, host)
	})
}

func (n *Network) check(id int) {
	n.t.Helper()
	if id < 1 || id > n.spec.Setup.Nodes {
		n.t.Fatalf("testnet: there is no host %d: their ids are 1 to %d", id, n.spec.Setup.Nodes)
	}
}

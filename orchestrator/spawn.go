package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/lossybench/lossybench/internal/attach"
	"github.com/lossybench/lossybench/internal/control"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/transport"
)

// spawn starts some nodes, and waits until they are listening.
func (c *Cluster) spawn(ctx context.Context, ids []node.ID, incarnation int) error {
	failures := make([]error, len(ids))
	var spawned sync.WaitGroup
	for i, id := range ids {
		spawned.Add(1)
		spawners() <- func() {
			defer spawned.Done()
			if failures[i] = ctx.Err(); failures[i] == nil {
				c.nodes[id], failures[i] = c.startProcess(id, incarnation)
			}
		}
	}
	spawned.Wait()
	for i, err := range failures {
		if err != nil {
			return fmt.Errorf("starting node %d: %w", ids[i], err)
		}
	}
	return c.await(ctx, ids, "start")
}

// spawners are threads that never end, since a child gets its parent-death
// signal when the thread that forked it does.
var spawners = sync.OnceValue(func() chan<- func() {
	jobs := make(chan func())
	for range min(runtime.NumCPU(), 8) {
		go func() {
			runtime.LockOSThread()
			for job := range jobs {
				job()
			}
		}()
	}
	return jobs
})

func (c *Cluster) startProcess(id node.ID, incarnation int) (*process, error) {
	order, err := c.attachOrder(id, incarnation)
	if err != nil {
		return nil, err
	}
	p := &process{id: id, incarnation: incarnation, owes: 1}
	log, err := p.openLog(c.config.LogDir)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	ours, theirs, err := attach.SocketPair(0)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p.conn = control.NewConn(ours)
	p.command = &exec.Cmd{
		Args:   []string{os.Args[0], "node", strconv.Itoa(int(id))},
		Env:    nodeEnvironment(),
		Stdout: log, Stderr: log, ExtraFiles: []*os.File{theirs},
		// Its own group keeps Ctrl-C from a node. Its own session would undo its
		// low priority, through autogroup.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	attach.Isolate(c.config.Backend, p.command.SysProcAttr)
	if err = runSelf(p.command); err != nil {
		return nil, errors.Join(err, p.conn.Socket.Close())
	}
	p.send(control.Encode(control.TypeAttach, order))
	c.watchers.Go(func() { c.watch(p) })
	return p, nil
}

func nodeEnvironment() []string {
	return append(os.Environ(), control.NodeVariable+"=1", "GOMAXPROCS=1", "QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING=true",
		// Stacks that shrank after set-up would grow again on the clock. The rest speeds up the start.
		"GODEBUG=gcshrinkstackoff=1,memprofilerate=0,decoratemappings=0,"+os.Getenv("GODEBUG"))
}

func (c *Cluster) attachOrder(id node.ID, incarnation int) (order control.Attach, err error) {
	network, processes := c.shape.Network, c.shape.Plan.Processes
	order = control.Attach{
		Network: attach.Config{
			Backend: c.config.Backend, Node: int(id), MTU: network.PacketSize(), BufferBytes: attach.BufferBytes(network, processes),
		},
		Incarnation: incarnation, Transport: c.config.Transport, RoundTrip: c.roundTrip(),
		LowerPriority: c.config.LowerPriority, QlogDir: c.config.QlogDir,
	}
	if c.config.ProfileDir != "" {
		order.ProfileFile = filepath.Join(c.config.ProfileDir, fmt.Sprintf("node-%d.%d.pprof", id, incarnation))
	}
	if c.config.Transport.Name != "tcp" {
		order.Credentials, err = c.authority.Issue(transport.Peer(id))
	}
	return order, err
}

func (c *Cluster) roundTrip() time.Duration {
	return 2 * c.shape.Network.Worst(c.shape.Plan.Processes).Delay
}

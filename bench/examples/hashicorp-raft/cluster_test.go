// Package failover tests hashicorp/raft, unchanged, on a network inside the test.
package failover

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/lossybench/lossybench/bench/testnet"
	"github.com/lossybench/lossybench/node"
)

// A server keeps its stores when its host restarts, as a disk would.
type server struct {
	id        int
	store     *raft.InmemStore
	snapshots *raft.InmemSnapshotStore

	mu      sync.Mutex
	raft    *raft.Raft
	applied []string
}

func address(id int) raft.ServerAddress { return raft.ServerAddress(fmt.Sprintf("node-%d:7000", id)) }

func startServers(t *testing.T, network *testnet.Network, count int) (servers []*server) {
	var members raft.Configuration
	for id := 1; id <= count; id++ {
		members.Servers = append(members.Servers, raft.Server{ID: raft.ServerID(fmt.Sprint(id)), Address: address(id)})
	}
	for id := 1; id <= count; id++ {
		s := &server{id: id, store: raft.NewInmemStore(), snapshots: raft.NewInmemSnapshotStore()}
		servers = append(servers, s)
		network.Go(id, func(ctx context.Context, host node.Host) {
			if err := s.run(ctx, host, members); err != nil {
				t.Error(err)
			}
		})
	}
	return servers
}

func (s *server) run(ctx context.Context, host node.Host, members raft.Configuration) error {
	listener, err := host.Listen("tcp", ":7000")
	if err != nil {
		return err
	}
	transport := raft.NewNetworkTransport(streams{listener, host}, 3, time.Second, io.Discard)
	config := raft.DefaultConfig()
	config.LocalID, config.LogOutput = raft.ServerID(fmt.Sprint(s.id)), io.Discard
	if host.Incarnation() == 0 {
		if err := raft.BootstrapCluster(config, s.store, s.store, s.snapshots, transport, members); err != nil {
			return err
		}
	}
	r, err := raft.NewRaft(config, s, s.store, s.store, s.snapshots, transport)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.raft, s.applied = r, nil
	s.mu.Unlock()
	<-ctx.Done()
	r.Shutdown()
	return nil
}

// write gives up after a while, since a leader that is cut off cannot answer.
func (s *server) write(value string) error {
	s.mu.Lock()
	r := s.raft
	s.mu.Unlock()
	if r == nil {
		return raft.ErrNotLeader
	}
	result := make(chan error, 1)
	go func() { result <- r.Apply([]byte(value), time.Second).Error() }()
	select {
	case err := <-result:
		return err
	case <-time.After(5 * time.Second):
		return context.DeadlineExceeded
	}
}

func (s *server) values() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.applied)
}

// Apply, Snapshot and Restore make the server a [raft.FSM]. Its log is too short for a snapshot.
func (s *server) Apply(entry *raft.Log) any {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.applied = append(s.applied, string(entry.Data))
	return nil
}

func (*server) Snapshot() (raft.FSMSnapshot, error) { return nil, errors.ErrUnsupported }
func (*server) Restore(io.ReadCloser) error         { return errors.ErrUnsupported }

// streams is a [raft.StreamLayer] on the emulated network.
type streams struct {
	net.Listener
	host node.Host
}

func (s streams) Dial(to raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return s.host.Dial(ctx, "tcp", string(to))
}

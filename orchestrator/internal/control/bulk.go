package control

import (
	"cmp"
	"errors"
	"net/netip"
	"sync"

	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/transport"
)

// bulkPorts are those that a node has opened, so that what QUIC counts reaches the results.
type bulkPorts struct {
	mu    sync.Mutex
	ports []*transport.BulkPort
}

// Transport is what the cell chose. Its name is none if the workload takes no transport.
func (h *socketHost) Transport() transport.Settings { return h.config.Transport }

// ListenBulk opens a port that dials the same port of other nodes. It closes with the node.
func (h *socketHost) ListenBulk(settings transport.Settings, port uint16) (*transport.BulkPort, error) {
	h.blockIfDead()
	network := h.config.Network
	opened, err := transport.ListenBulk(transport.Config{
		Settings: settings, Self: transport.Peer(network.Node), Stack: h.stack, Credentials: h.config.Credentials,
		MTU: network.MTU, RoundTrip: h.config.RoundTrip, BufferBytes: network.BufferBytes, QlogDir: h.config.QlogDir, KeyFile: h.config.KeyFile,
		Address: func(peer transport.Peer) netip.AddrPort { return netip.AddrPortFrom(stack.Address(int(peer)), port) },
	})
	if err != nil {
		return nil, err
	}
	h.bulk.mu.Lock()
	defer h.bulk.mu.Unlock()
	h.bulk.ports = append(h.bulk.ports, opened)
	return opened, nil
}

func (b *bulkPorts) addTo(counts *Counts) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, port := range b.ports {
		stats := port.Stats()
		counts.Retransmits += stats.QUICLost
		counts.HostDrops += stats.QUICDropped
		counts.Settings.QUICInitialWindow = cmp.Or(stats.Settings.QUICInitialWindow, counts.Settings.QUICInitialWindow)
	}
}

func (b *bulkPorts) close() (err error) {
	b.mu.Lock()
	ports := b.ports
	b.mu.Unlock()
	for _, port := range ports {
		err = errors.Join(err, port.Close())
	}
	return err
}

package flows

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
)

const (
	// Each flow has its own port, from firstPort on.
	firstPort = 5001
	// A flow's bytes repeat with a prime period, which shows a piece that has moved by the size of a buffer.
	period = 251
	// chunkBytes is what one write or read moves at most.
	chunkBytes = 256 * period
	// redialPause follows a connection that broke or could not be made.
	redialPause = 100 * time.Millisecond
)

// pattern holds a chunk from any place in the period.
var pattern = sync.OnceValue(func() []byte {
	p := make([]byte, chunkBytes+period)
	for i := range p {
		p[i] = byte(i % period)
	}
	return p
})

// A machine is the host that lossybench gives its own workloads.
type machine interface {
	node.Host
	Clock() clock.Clock
	Inputs() <-chan []byte
	Transport() transport.Settings
	ListenBulk(settings transport.Settings, port uint16) (*transport.BulkPort, error)
}

// A member is one incarnation of a node.
type member struct {
	machine
	*journal
	// sending holds the latest connection of each flow that starts here.
	sending []atomic.Pointer[transport.BulkConn]
}

// A task runs until its context ends.
type task func(context.Context) error

func run(ctx context.Context, host node.Host) error {
	s, err := scheduleOf(host.Setup())
	if err != nil {
		return err
	}
	m := &member{machine: host.(machine), sending: make([]atomic.Pointer[transport.BulkConn], len(s.flows))}
	m.journal = &journal{schedule: s, clock: m.Clock(), latest: make([]int, len(s.flows))}
	tasks, err := m.listen()
	if err != nil {
		return err
	}
	// The checker cannot know the cell's transport.
	m.Observe(topicListening, []byte(m.Transport().Name))
	select {
	case origin := <-m.Inputs():
		m.origin = time.Duration(binary.BigEndian.Uint64(origin))
	case <-ctx.Done():
		return nil
	}
	running, ctx := errgroup.WithContext(ctx)
	for _, task := range append(tasks, m.reportSteps) {
		running.Go(func() error { return task(ctx) })
	}
	return running.Wait()
}

// listen opens the node's ports.
func (m *member) listen() ([]task, error) {
	tasks, err := m.listenForPings()
	if err != nil {
		return nil, err
	}
	for i, f := range m.flows {
		if m.Self() != f.from && m.Self() != f.to {
			continue
		}
		settings := m.Transport()
		settings.Name, settings.TCPCongestion = cmp.Or(f.transport, settings.Name), cmp.Or(f.congestion, settings.TCPCongestion)
		port, err := m.ListenBulk(settings, uint16(firstPort+i))
		if err != nil {
			return nil, fmt.Errorf("the flow %s: %w", f, err)
		}
		if m.Self() == f.from {
			tasks = append(tasks, func(ctx context.Context) error { return m.send(ctx, i, port) })
		} else {
			tasks = append(tasks, func(ctx context.Context) error { return m.accept(ctx, i, port) })
		}
	}
	return tasks, nil
}

// sleepUntil says whether the node is still alive at that time.
func (m *member) sleepUntil(ctx context.Context, at time.Duration) bool {
	select {
	case <-time.After(at - m.elapsed()):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// send connects again after a fault has broken the connection.
func (m *member) send(ctx context.Context, flow int, port *transport.BulkPort) error {
	for at := m.starts[flow]; m.sleepUntil(ctx, at); at = m.elapsed() + redialPause {
		conn, err := port.Dial(ctx, transport.Peer(m.flows[flow].to))
		if err != nil {
			continue
		}
		m.sending[flow].Store(conn)
		for err == nil {
			err = conn.Send(pattern()[:chunkBytes])
		}
		conn.Close()
	}
	return nil
}

func (m *member) accept(ctx context.Context, flow int, port *transport.BulkPort) error {
	for {
		conn, err := port.Accept(ctx)
		if err != nil {
			return fmt.Errorf("the flow %s: %w", m.flows[flow], err)
		}
		// The connection of a sender that has crashed stays open, and must not keep out the next.
		go func() {
			defer conn.Close()
			m.receive(flow, conn)
		}()
	}
}

func (m *member) receive(flow int, conn io.Reader) {
	buffer := make([]byte, chunkBytes)
	for position := int64(0); ; {
		size, err := conn.Read(buffer)
		if !bytes.Equal(buffer[:size], pattern()[position%period:][:size]) {
			m.Observe(topicDamaged, fmt.Appendf(nil, "the flow %s delivered wrong bytes after its first %d", m.flows[flow], position))
			return
		}
		position += int64(size)
		m.read(flow, size)
		if err != nil {
			return
		}
	}
}

func (m *member) reportSteps(ctx context.Context) error {
	for step := m.stepAt(m.elapsed()); step < m.steps && m.sleepUntil(ctx, m.endOf(step)); step++ {
		r := m.take()
		r.Last = step == m.steps-1
		for flow := range m.sending {
			conn := m.sending[flow].Load()
			if conn != nil {
				r.Windows = append(r.Windows, window{flow, step, conn.CongestionWindow()})
			}
		}
		data, err := json.Marshal(r)
		if err != nil {
			return err
		}
		m.Observe(topicReport, data)
	}
	return nil
}

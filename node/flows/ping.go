package flows

import (
	"context"
	"encoding/binary"
	"io"
	"net/netip"
	"strconv"
	"time"
)

const (
	pingPort = 5000
	// pingBytes makes a UDP packet as large as that of the ping command.
	pingBytes = 56
)

// listenForPings opens this node's end of the ping, if it has one. A ping carries the time at which it was sent.
func (m *member) listenForPings() ([]task, error) {
	switch m.Self() {
	case m.ping.from:
		conn, err := m.Dial(context.Background(), "udp", netip.AddrPortFrom(m.Addr(m.ping.to), pingPort).String())
		return []task{
			func(ctx context.Context) error { return m.ask(ctx, conn) },
			func(ctx context.Context) error { return m.hear(ctx, conn) },
		}, err
	case m.ping.to:
		socket, err := m.ListenPacket("udp", ":"+strconv.Itoa(pingPort))
		return []task{func(ctx context.Context) error {
			context.AfterFunc(ctx, func() { socket.Close() })
			for packet := make([]byte, pingBytes); ctx.Err() == nil; {
				size, from, err := socket.ReadFrom(packet)
				if err == nil {
					_, _ = socket.WriteTo(packet[:size], from) // The ping counts as lost.
				}
			}
			return nil
		}}, err
	}
	return nil, nil
}

// ask leaves out the pings that fell due while the node did not run. They would measure the host, and not the path.
func (m *member) ask(ctx context.Context, conn io.Writer) error {
	packet := make([]byte, pingBytes)
	for due := time.Duration(0); due < m.duration && m.sleepUntil(ctx, due); {
		now := m.elapsed()
		binary.BigEndian.PutUint64(packet, uint64(now))
		m.asked(now)
		_, _ = conn.Write(packet) // The ping counts as lost.
		due = now.Truncate(m.pingInterval) + m.pingInterval
	}
	return nil
}

// hear goes on after an error, which only says that the other node has died.
func (m *member) hear(ctx context.Context, conn io.ReadCloser) error {
	context.AfterFunc(ctx, func() { conn.Close() })
	for packet := make([]byte, pingBytes); ctx.Err() == nil; {
		_, err := conn.Read(packet)
		if err == nil {
			m.answered(time.Duration(binary.BigEndian.Uint64(packet)))
		}
	}
	return nil
}

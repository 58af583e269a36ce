package bench_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/node"
)

// A socketMaker is a [node.Host], or package net.
type socketMaker interface {
	Listen(network, address string) (net.Listener, error)
	ListenPacket(network, address string) (net.PacketConn, error)
	Dial(ctx context.Context, network, address string) (net.Conn, error)
}

type packageNet struct{}

func (packageNet) Listen(network, address string) (net.Listener, error) {
	return net.Listen(network, address)
}

func (packageNet) ListenPacket(network, address string) (net.PacketConn, error) {
	return net.ListenPacket(network, address)
}

func (packageNet) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, address)
}

// echo answers datagrams and streams. It resets a stream that starts with "!".
func echo(listener net.Listener, packets net.PacketConn) {
	go func() {
		datagram := make([]byte, 1<<16)
		for size, from, err := packets.ReadFrom(datagram); err == nil; size, from, err = packets.ReadFrom(datagram) {
			_, _ = packets.WriteTo(datagram[:size], from)
		}
	}()
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go func(conn net.Conn) {
			defer conn.Close() // With unread data, this is a reset.
			first := make([]byte, 1)
			if _, err := conn.Read(first); err == nil && first[0] != '!' {
				_, _ = io.Copy(conn, io.MultiReader(bytes.NewReader(first), conn))
			}
		}(conn)
	}
}

// A socketCase has an echo server's two addresses, two where nothing listens, and any free port of its own.
type socketCase struct {
	socketMaker
	ctx                                 context.Context
	tcp, udp, closedTCP, closedUDP, own string
	opened                              []io.Closer
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func keep[T io.Closer](c *socketCase, socket T) T {
	c.opened = append(c.opened, socket)
	return socket
}

func (c *socketCase) stream() net.Conn { return keep(c, must(c.Dial(c.ctx, "tcp", c.tcp))) }

func (c *socketCase) connected(to string) net.Conn { return keep(c, must(c.Dial(c.ctx, "udp", to))) }

func (c *socketCase) packets() net.PacketConn { return keep(c, must(c.ListenPacket("udp", c.own))) }

func errorOf[T any](_ T, err error) error { return err }

func read(conn net.Conn) error { return errorOf(conn.Read(make([]byte, 1))) }

func write(conn net.Conn, text string) error { return errorOf(conn.Write([]byte(text))) }

func closeWrite(conn net.Conn) error { return conn.(interface{ CloseWrite() error }).CloseWrite() }

func unless(right bool, got any) error {
	if right {
		return nil
	}
	return fmt.Errorf("got %.60v", got)
}

func readPastDeadline(conn net.Conn) error {
	_ = conn.SetReadDeadline(time.Now().Add(time.Millisecond))
	return read(conn)
}

func closeDuringRead(conn net.Conn) error {
	time.AfterFunc(time.Millisecond, func() { conn.Close() })
	return read(conn)
}

// socketCases each return an error that must match the wanted one.
var socketCases = map[string]struct {
	want error
	run  func(*socketCase) error
}{
	"refused TCP": {syscall.ECONNREFUSED, func(c *socketCase) error { return errorOf(c.Dial(c.ctx, "tcp", c.closedTCP)) }},
	"refused UDP": {syscall.ECONNREFUSED, func(c *socketCase) error {
		conn := c.connected(c.closedUDP)
		return errors.Join(write(conn, "?"), read(conn))
	}},
	"cancelled dial": {context.Canceled, func(c *socketCase) error {
		ctx, cancel := context.WithCancel(c.ctx)
		cancel()
		return errorOf(c.Dial(ctx, "tcp", c.tcp))
	}},
	"late dial": {context.DeadlineExceeded, func(c *socketCase) error {
		ctx, cancel := context.WithTimeout(c.ctx, -time.Second)
		defer cancel()
		return errorOf(c.Dial(ctx, "tcp", c.tcp))
	}},
	"TCP port in use": {syscall.EADDRINUSE, func(c *socketCase) error {
		return errorOf(c.Listen("tcp", keep(c, must(c.Listen("tcp", c.own))).Addr().String()))
	}},
	"UDP port in use":  {syscall.EADDRINUSE, func(c *socketCase) error { return errorOf(c.ListenPacket("udp", c.packets().LocalAddr().String())) }},
	"TCP deadline":     {os.ErrDeadlineExceeded, func(c *socketCase) error { return readPastDeadline(c.stream()) }},
	"UDP deadline":     {os.ErrDeadlineExceeded, func(c *socketCase) error { return readPastDeadline(c.connected(c.udp)) }},
	"TCP closed":       {net.ErrClosed, func(c *socketCase) error { return closeDuringRead(c.stream()) }},
	"UDP closed":       {net.ErrClosed, func(c *socketCase) error { return closeDuringRead(c.connected(c.udp)) }},
	"closed, write":    {net.ErrClosed, func(c *socketCase) error { conn := c.stream(); conn.Close(); return write(conn, "?") }},
	"closed twice":     {net.ErrClosed, func(c *socketCase) error { conn := c.stream(); conn.Close(); return conn.Close() }},
	"closed, deadline": {net.ErrClosed, func(c *socketCase) error { conn := c.stream(); conn.Close(); return conn.SetDeadline(time.Time{}) }},
	"closed listener": {net.ErrClosed, func(c *socketCase) error {
		listener := must(c.Listen("tcp", c.own))
		time.AfterFunc(time.Millisecond, func() { listener.Close() })
		return errorOf(listener.Accept())
	}},
	"end of stream": {io.EOF, func(c *socketCase) error { conn := c.stream(); _ = closeWrite(conn); return read(conn) }},
	"half closed":   {syscall.EPIPE, func(c *socketCase) error { conn := c.stream(); _ = closeWrite(conn); return write(conn, "?") }},
	"reset":         {syscall.ECONNRESET, func(c *socketCase) error { conn := c.stream(); _ = write(conn, "!!"); return read(conn) }},
	"write after a reset": {syscall.EPIPE, func(c *socketCase) error {
		conn := c.stream()
		_, _ = write(conn, "!!"), read(conn)
		return write(conn, "?")
	}},
	"empty read":    {nil, func(c *socketCase) error { return errorOf(c.stream().Read(nil)) }},
	"long datagram": {syscall.EMSGSIZE, func(c *socketCase) error { return errorOf(c.connected(c.udp).Write(make([]byte, 70_000))) }},
	"wrong kind of address": {syscall.EINVAL, func(c *socketCase) error {
		return errorOf(c.packets().WriteTo([]byte("?"), must(net.ResolveTCPAddr("tcp", c.udp))))
	}},
	"connected, WriteTo": {net.ErrWriteToConnected, func(c *socketCase) error {
		conn := c.connected(c.udp)
		return errorOf(conn.(net.PacketConn).WriteTo([]byte("?"), conn.RemoteAddr()))
	}},
	"fragments, and a short buffer": {nil, func(c *socketCase) error {
		conn := c.connected(c.udp)
		must(conn.Write(make([]byte, 5000)))
		size := must(conn.Read(make([]byte, 4000)))
		return unless(size == 4000 && conn.RemoteAddr().String() == c.udp, size)
	}},
	"two readers": {nil, func(c *socketCase) error {
		conn, results := c.stream(), make(chan error)
		for range 2 {
			go func() { results <- read(conn) }()
		}
		return errors.Join(write(conn, "ab"), <-results, <-results)
	}},
	"two writers do not mix": {nil, func(c *socketCase) error {
		const size = 200_000
		conn := c.stream()
		var writers sync.WaitGroup
		defer writers.Wait()
		for _, letter := range []byte("ab") {
			writers.Go(func() { _, _ = conn.Write(bytes.Repeat([]byte{letter}, size)) })
		}
		got := make([]byte, 2*size)
		must(io.ReadFull(conn, got))
		return unless(len(slices.Compact(got)) == 2, "a mixture")
	}},
}

func (c socketCase) runAll() (wrong error) {
	for _, name := range slices.Sorted(maps.Keys(socketCases)) {
		err, want := socketCases[name].run(&c), socketCases[name].want
		timedOut := errors.Is(want, os.ErrDeadlineExceeded) || errors.Is(want, context.DeadlineExceeded)
		typed := want == nil || errors.Is(want, io.EOF) || errors.As(err, new(*net.OpError))
		if !errors.Is(err, want) || !typed || os.IsTimeout(err) != timedOut {
			wrong = errors.Join(wrong, fmt.Errorf("%s: got %T (%w), want %w", name, err, err, want))
		}
	}
	for _, socket := range c.opened {
		socket.Close()
	}
	return wrong
}

// The cases themselves are right if package net passes them.
func TestSocketCasesHoldForPackageNet(t *testing.T) {
	const own = "127.0.0.1:0"
	listener, packets := must(net.Listen("tcp", own)), must(net.ListenPacket("udp", own))
	defer listener.Close()
	defer packets.Close()
	closedTCP, closedUDP := must(net.Listen("tcp", own)), must(net.ListenPacket("udp", own))
	closedTCP.Close()
	closedUDP.Close()
	go echo(listener, packets)
	c := socketCase{
		socketMaker: packageNet{}, ctx: t.Context(), tcp: listener.Addr().String(), udp: packets.LocalAddr().String(),
		closedTCP: closedTCP.Addr().String(), closedUDP: closedUDP.LocalAddr().String(), own: own,
	}
	if err := c.runAll(); err != nil {
		t.Error(err)
	}
}

// meetEcho makes node 2 an echo server. It returns nil there, and on node 1 a case, once the server answers.
func meetEcho(ctx context.Context, host node.Host) *socketCase {
	if host.Self() == 2 {
		packets := must(host.ListenPacket("udp", ":80"))
		echo(must(host.Listen("tcp", ":80")), packets)
		return nil
	}
	for errorOf(host.Dial(ctx, "tcp", port80(host, 2))) != nil {
		time.Sleep(time.Millisecond)
	}
	open, closed := port80(host, 2), host.Addr(2).String()+":9"
	return &socketCase{socketMaker: host, ctx: ctx, tcp: open, udp: open, closedTCP: closed, closedUDP: closed, own: ":0"}
}

// conform also broadcasts, which a test must not do on the host.
func conform(ctx context.Context, host node.Host) error {
	c := meetEcho(ctx, host)
	if c == nil {
		return nil
	}
	for _, everyone := range []net.IP{net.IPv4bcast, net.IPv4(198, 18, 255, 255)} {
		packets := c.packets()
		must(packets.WriteTo([]byte("?"), &net.UDPAddr{IP: everyone, Port: 80}))
		_, from, err := packets.ReadFrom(make([]byte, 1))
		if err != nil || from.String() != c.udp {
			return fmt.Errorf("a broadcast to %s was answered by %v: %w", everyone, from, err)
		}
	}
	if err := c.runAll(); err != nil {
		return err
	}
	host.Observe("done", nil)
	return nil
}

// idle says nothing on a connection for ten minutes, unless it ends before.
func idle(ctx context.Context, host node.Host) error {
	c := meetEcho(ctx, host)
	if c == nil {
		return nil
	}
	conn := c.stream()
	_ = conn.SetDeadline(time.Now().Add(10 * time.Minute))
	err := read(conn)
	if errors.Is(err, syscall.ETIMEDOUT) {
		host.Observe("dead", nil)
	} else if !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	host.Observe("done", nil)
	return nil
}

// Package net sends the first probe after 15 seconds, and gives up after nine more periods of that length.
func TestKeepAliveEndsOnlyAConnectionToADeadPeer(t *testing.T) {
	for fault, want := range map[string]time.Duration{"1s crash 2": 150 * time.Second, "1s partition 1|2 for 100s": 10 * time.Minute} {
		s := socketScenario("virtual", "idle", fault)
		s.Timeout = time.Hour
		run, err := bench.Run(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		got := run.Trials[0]
		if got.Latency.Truncate(time.Second) != want || (got.Extra["dead_1"] == 1) != (want < 10*time.Minute) {
			t.Errorf("%s: the read ended after %v, with %v", fault, got.Latency, got.Extra)
		}
	}
}

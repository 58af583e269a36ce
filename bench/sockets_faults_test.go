package bench_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
	"github.com/lossybench/lossybench/internal/node"
)

// Holder makes a fault wait until node 1 is ready for it.
func (c *socketChecker) Holder(string) node.ID {
	if c.figures["ready_0"] > 0 {
		return 2
	}
	return 0
}

func dialUntilAccepted(ctx context.Context, host node.Host, address string) net.Conn {
	for {
		conn, err := host.Dial(ctx, "tcp", address)
		if !errors.Is(err, syscall.ECONNREFUSED) {
			return must(conn, err)
		}
		time.Sleep(time.Millisecond)
	}
}

func acceptOne(host node.Host, address string) net.Conn {
	return must(must(host.Listen("tcp", address)).Accept())
}

func awaitReset(conn net.Conn) error {
	_, err := io.Copy(io.Discard, conn)
	if !errors.Is(err, syscall.ECONNRESET) {
		return errors.Join(errors.New("a connection was not reset"), err)
	}
	return nil
}

// resetConnections has an idle and a busy connection on port 80, and another that must survive them.
func resetConnections(ctx context.Context, host node.Host) error {
	if host.Self() == 2 {
		listener := must(host.Listen("tcp", ":80"))
		idle, busy, other := must(listener.Accept()), must(listener.Accept()), acceptOne(host, ":81")
		for err := error(nil); err == nil; time.Sleep(time.Millisecond) {
			_, err = busy.Write(make([]byte, 5000))
		}
		if err := awaitReset(idle); err != nil {
			return err
		}
		must(other.Write([]byte{1}))
		return nil
	}
	idle, busy := dialUntilAccepted(ctx, host, "node-2:80"), dialUntilAccepted(ctx, host, "node-2:80")
	other := dialUntilAccepted(ctx, host, "node-2:81")
	must(io.ReadFull(busy, make([]byte, 20_000)))
	host.Observe("ready", nil)
	if err := errors.Join(awaitReset(busy), awaitReset(idle)); err != nil {
		return err
	}
	must(other.Read(make([]byte, 1)))
	must(host.Dial(ctx, "tcp", "node-2:80"))
	host.Observe("done", nil)
	return nil
}

// cutPort asks two echo servers until the first is silent, while the second still answers.
func cutPort(ctx context.Context, host node.Host) error {
	if host.Self() == 2 {
		go echo(must(host.Listen("tcp", ":80")), must(host.ListenPacket("udp", ":80")))
		echo(must(host.Listen("tcp", ":81")), must(host.ListenPacket("udp", ":81")))
		return nil
	}
	cut, open := dialUntilAccepted(ctx, host, "node-2:80"), dialUntilAccepted(ctx, host, "node-2:81")
	ask := func(conn net.Conn, deadline time.Time) error {
		must(conn.Write([]byte{1}))
		return errors.Join(conn.SetReadDeadline(deadline), errorOf(conn.Read(make([]byte, 1))))
	}
	silent := func(conn net.Conn) bool {
		return errors.Is(ask(conn, time.Now().Add(100*time.Millisecond)), os.ErrDeadlineExceeded)
	}
	host.Observe("ready", nil)
	for !silent(cut) || !silent(must(host.Dial(ctx, "udp", "node-2:80"))) {
		time.Sleep(time.Millisecond)
	}
	if err := ask(open, time.Time{}); err != nil {
		return err
	}
	host.Observe("done", nil)
	return nil
}

// sayGoodbye has node 2 write more than a window when it is stopped, and return with its sockets open.
func sayGoodbye(ctx context.Context, host node.Host) error {
	const size = 30_000
	if host.Self() == 2 {
		conn := acceptOne(host, ":80")
		must(conn.Write([]byte{1}))
		<-ctx.Done()
		must(conn.Write(make([]byte, size)))
		return ctx.Err()
	}
	conn := dialUntilAccepted(ctx, host, "node-2:80")
	must(conn.Read(make([]byte, 1)))
	host.Observe("ready", nil)
	goodbye, err := io.ReadAll(conn)
	_, refusal := host.Dial(ctx, "tcp", "node-2:80")
	if err != nil || len(goodbye) != size || !errors.Is(refusal, syscall.ECONNREFUSED) {
		return errors.Join(fmt.Errorf("got a goodbye of %d bytes", len(goodbye)), err, refusal)
	}
	host.Observe("done", nil)
	return nil
}

// useLoopback reaches node 1's own sockets, and fails to reach those on node 2's loopback address.
func useLoopback(ctx context.Context, host node.Host) error {
	go echo(must(host.Listen("tcp", "localhost:81")), must(host.ListenPacket("udp", "127.0.0.1:81")))
	go echo(must(host.Listen("tcp", ":80")), must(host.ListenPacket("udp", ":80")))
	if host.Self() == 2 {
		return nil
	}
	for _, network := range []string{"tcp", "udp"} {
		for _, address := range []string{"localhost:80", "127.0.0.1:81", "node-1:80", ":80"} {
			conn := must(host.Dial(ctx, network, address))
			must(conn.Write([]byte{1}))
			must(conn.Read(make([]byte, 1)))
		}
	}
	dialUntilAccepted(ctx, host, "NODE-2:80")
	if _, err := host.Dial(ctx, "tcp", "node-2:81"); !errors.Is(err, syscall.ECONNREFUSED) {
		return errors.Join(errors.New("another node's loopback address answered"), err)
	}
	host.Observe("done", nil)
	return nil
}

func TestFaultsOfSocketsOnEveryBackend(t *testing.T) {
	for _, network := range []string{"kernel", "userspace", "virtual"} {
		for script, faults := range map[string][]string{
			"reset": {"0s reset 1|server port 80"}, "cut-port": {"0s cut 1>server port 80"}, "goodbye": {"0s stop server"}, "loopback": nil,
		} {
			t.Run(network+" "+script, func(t *testing.T) {
				t.Parallel()
				if network == "kernel" {
					namespacetest.NeedKernel(t)
				}
				if _, err := bench.Run(t.Context(), socketScenario(network, script, faults...)); err != nil {
					t.Error(err)
				}
			})
		}
	}
}

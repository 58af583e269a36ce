package testnet_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench/testnet"
	"github.com/lossybench/lossybench/node"
)

const roundTrip = 20 * time.Millisecond

func pair() testnet.Config { return testnet.Config{Names: []string{"db", "app"}, Link: "delay=10ms"} }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func echoOn(address string) func(context.Context, node.Host) {
	return func(ctx context.Context, host node.Host) {
		listener := must(host.Listen("tcp", address))
		context.AfterFunc(ctx, func() { listener.Close() })
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _, _ = io.Copy(conn, conn) }()
		}
	}
}

func dial(network *testnet.Network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	return network.Host(2).Dial(ctx, "tcp", address)
}

func ping(conn net.Conn) error {
	_, writeErr := conn.Write([]byte{1})
	deadlineErr := conn.SetReadDeadline(time.Now().Add(5 * time.Second))
	_, readErr := conn.Read(make([]byte, 1))
	return errors.Join(writeErr, deadlineErr, readErr)
}

func TestEachFaultHasItsOwnSymptom(t *testing.T) {
	for line, want := range map[string]error{
		"kill db": syscall.ECONNRESET, "reset db-app": syscall.ECONNRESET, "restart db": syscall.ECONNRESET, "crash db for 1s": syscall.ECONNRESET,
		"crash db": os.ErrDeadlineExceeded, "partition db": os.ErrDeadlineExceeded, "cut db>app port 80": os.ErrDeadlineExceeded,
		"cut db-app port 81": nil, "reset db-app port 81": nil, "cut app>db for 1s": nil, "1m crash db": nil,
	} {
		t.Run(line, func(t *testing.T) {
			testnet.Run(t, pair(), func(t *testing.T, network *testnet.Network) {
				network.Go(1, echoOn("db:80"))
				conn := must(dial(network, "db:80"))
				began := time.Now()
				if err := ping(conn); err != nil || time.Since(began) != roundTrip {
					t.Fatalf("a ping took %s, and gave %v", time.Since(began), err)
				}
				network.Fault(line)
				if err := ping(conn); !errors.Is(err, want) {
					t.Errorf("got %v, want %v", err, want)
				}
			})
		})
	}
}

func TestAResetReachesBothEndsOfABusyLossyConnectionAtOnce(t *testing.T) {
	for seed := range uint64(8) {
		testnet.Run(t, testnet.Config{Nodes: 2, Link: "delay=10ms loss=10% rate=1mbit", Seed: seed + 1}, func(t *testing.T, network *testnet.Network) {
			listener := must(network.Host(1).Listen("tcp", ":80"))
			ended := make(chan error)
			for _, conn := range []net.Conn{must(network.Host(2).Dial(t.Context(), "tcp", "node-1:80")), must(listener.Accept())} {
				go func() { _, _ = conn.Write(make([]byte, 1<<20)) }()
				go func() {
					_, err := io.Copy(io.Discard, conn)
					ended <- err
				}()
			}
			time.Sleep(time.Second)
			network.Fault("reset 1-2")
			began := time.Now()
			err := errors.Join(<-ended, <-ended)
			if time.Since(began) != 0 {
				t.Errorf("the reset took %s, and gave %v", time.Since(began), err)
			}
		})
	}
}

func TestServicesComeBackWithWhatTheySaved(t *testing.T) {
	testnet.Run(t, pair(), func(t *testing.T, network *testnet.Network) {
		var stops atomic.Int32
		network.Go(1, echoOn(":80"))
		network.Go(1, func(ctx context.Context, host node.Host) {
			<-ctx.Done()
			time.Sleep(100 * time.Millisecond)
			host.Append([]byte("stopped"))
			stops.Add(1)
		})
		network.Fault("every 3s stop db for 1s")
		time.Sleep(9500 * time.Millisecond)
		if _, err := dial(network, "db:80"); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("a stopped host gave %v", err)
		}
		network.Fault("heal")
		time.Sleep(time.Minute)
		host := network.Host(1)
		if host.Incarnation() != 3 || len(host.Appended()) != 3 || stops.Load() != 3 {
			t.Errorf("incarnation %d has %d records after %d stops, want 3 of each", host.Incarnation(), len(host.Appended()), stops.Load())
		}
		if err := ping(must(dial(network, "db:80"))); err != nil {
			t.Error(err)
		}
	})
}

func TestALinkMayBeAGraph(t *testing.T) {
	testnet.Run(t, testnet.Config{Nodes: 2, Link: "graph=dumbbell delay=10ms"}, func(t *testing.T, network *testnet.Network) {
		network.Go(1, echoOn(":80"))
		began := time.Now()
		if _, err := dial(network, "node-1:80"); err != nil || time.Since(began) != roundTrip {
			t.Errorf("a dial took %s, and gave %v", time.Since(began), err)
		}
	})
}

func TestASeedRepeatsTheLosses(t *testing.T) {
	arrivals := func(seed uint64) (got []byte) {
		testnet.Run(t, testnet.Config{Nodes: 2, Link: "loss=50%", Seed: seed}, func(t *testing.T, network *testnet.Network) {
			receiver := must(network.Host(1).ListenPacket("udp", ":9")).(net.Conn)
			sender := must(network.Host(2).Dial(t.Context(), "udp", "node-1:9"))
			for i := range byte(100) {
				must(sender.Write([]byte{i}))
			}
			_ = receiver.SetDeadline(time.Now().Add(time.Second))
			got, _ = io.ReadAll(receiver)
		})
		return got
	}
	first := arrivals(7)
	t.Setenv("LOSSYBENCH_SEED", "7")
	if len(first) < 30 || len(first) > 70 || !slices.Equal(first, arrivals(0)) || slices.Equal(first, arrivals(8)) {
		t.Errorf("seed 7 gave %v", first)
	}
}

func BenchmarkPing(b *testing.B) {
	testnet.Run(b, pair(), func(b *testing.B, network *testnet.Network) {
		network.Go(1, echoOn(":80"))
		conn := must(network.Host(2).Dial(b.Context(), "tcp", "db:80"))
		b.Cleanup(func() { conn.Close() })
		for b.Loop() {
			if err := ping(conn); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkDial(b *testing.B) {
	testnet.Run(b, pair(), func(b *testing.B, network *testnet.Network) {
		network.Go(1, echoOn(":80"))
		for range b.N {
			must(dial(network, "db:80")).Close()
		}
	})
}

func TestTheManualShowsTheTestThatRuns(t *testing.T) {
	_, code, _ := strings.Cut(string(must(os.ReadFile("partition_test.go"))), "\n\n")
	if !strings.Contains(string(must(os.ReadFile("../../docs/testnet.md"))), code) {
		t.Error("docs/testnet.md does not show partition_test.go")
	}
}

package bench_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/table"
)

// socketScripts each end with an observation of "done" by node 1.
var socketScripts = map[string]func(context.Context, node.Host) error{
	"download": download, "errors": socketErrors, "beacon": beacon, "flood": flood, "conform": conform, "idle": idle,
	"reset": resetConnections, "cut-port": cutPort, "goodbye": sayGoodbye, "loopback": useLoopback, "date": compareDates,
	"fail":  func(context.Context, node.Host) error { return errors.New("it gave up") },
	"panic": func(context.Context, node.Host) error { panic("in Run") },
	"real":  waitForARealPipe,
}

func sockets() node.Workload {
	return node.Workload{
		Name: "sockets", Params: []node.Param{{Name: "script"}}, Roles: []string{"server"},
		Run: func(ctx context.Context, host node.Host) error {
			return socketScripts[host.Setup().Params.String("script")](ctx, host)
		},
		Check: func(trial node.Trial) node.Checker {
			return &socketChecker{trial: trial, figures: map[string]float64{}}
		},
	}
}

// A socketChecker counts each topic between one fault and the next, as "topic_faults".
type socketChecker struct {
	trial   node.Trial
	faults  []time.Duration
	figures map[string]float64
	done    *time.Duration
}

func (c *socketChecker) Fault(f node.Fault) { c.faults = append(c.faults, f.At) }

func (c *socketChecker) Observe(o node.Observation) error {
	faults, _ := slices.BinarySearch(c.faults, o.At+1)
	if c.figures[fmt.Sprint(o.Topic, "_", faults)]++; o.Topic == "done" {
		c.done = new(o.At - c.trial.Started())
	}
	return nil
}

func (c *socketChecker) Waiting() []node.ID {
	if c.done != nil {
		return nil
	}
	return []node.ID{1}
}

func (c *socketChecker) Outcome() (node.Outcome, error) {
	return node.Outcome{Latency: c.done, Extra: c.figures}, nil
}

func port80(host node.Host, id node.ID) string { return netip.AddrPortFrom(host.Addr(id), 80).String() }

// download has node 2 answer a half-closed request, and close with its answer still unacknowledged.
func download(ctx context.Context, host node.Host) error {
	const size = 5000
	if host.Self() == 2 {
		listener, err := host.Listen("tcp", ":80")
		if err != nil {
			return err
		}
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		request, err := io.ReadAll(conn)
		_, failure := conn.Write(slices.Repeat(request, size))
		return errors.Join(err, failure, conn.Close())
	}
	conn, err := host.Dial(ctx, "tcp", port80(host, 2))
	for err != nil && ctx.Err() == nil {
		conn, err = host.Dial(ctx, "tcp", port80(host, 2))
	}
	if err != nil {
		return err
	}
	_, err = conn.Write([]byte("x"))
	if err = errors.Join(err, conn.(interface{ CloseWrite() error }).CloseWrite()); err != nil {
		return err
	}
	if answer, err := io.ReadAll(conn); err != nil || len(answer) != size {
		return errors.Join(fmt.Errorf("got %d bytes", len(answer)), err)
	}
	host.Observe("done", nil)
	return nil
}

// socketErrors checks the addresses that only a [node.Host] refuses.
func socketErrors(ctx context.Context, host node.Host) (err error) {
	if host.Self() != 1 {
		return nil
	}
	var wrong []error
	expect := func(what string, right bool, err error) {
		if !right {
			wrong = append(wrong, fmt.Errorf("%s gave %w", what, err))
		}
	}
	for _, address := range []string{"node-3:80", "127.0.0.2:80", "198.18.0.3:80", "198.18.0.2"} {
		_, err = host.Dial(ctx, "tcp", address)
		expect(address, strings.Contains(fmt.Sprint(err), "not a node's address"), err)
	}
	_, err = host.Listen("tcp", port80(host, 2))
	expect("another's address", strings.Contains(fmt.Sprint(err), "its address is 198.18.0.1"), err)
	_, err = host.ListenPacket("unixgram", ":80")
	expect("another network", strings.Contains(fmt.Sprint(err), "is not udp"), err)
	if len(wrong) == 0 {
		host.Observe("done", nil)
	}
	return errors.Join(wrong...)
}

// beacon has node 2 send ten times a second for ever, from goroutines that ignore their
// context, share a lock, panic on an error, and spin once their socket is closed.
func beacon(ctx context.Context, host node.Host) error {
	conn, err := host.ListenPacket("udp", ":80")
	if err != nil {
		return err
	}
	if host.Self() == 1 {
		time.AfterFunc(4*time.Second, func() { host.Observe("done", nil) })
		for {
			if _, _, err := conn.ReadFrom(make([]byte, 1)); err != nil {
				return err
			}
			host.Observe("heard", nil)
		}
	}
	if len(host.Appended()) != host.Incarnation() {
		return fmt.Errorf("incarnation %d has the log %q", host.Incarnation(), host.Appended())
	}
	host.Append([]byte("started"))
	host.Observe("saved"+string(host.Saved()), nil)
	host.Save([]byte("once"))
	var mu sync.Mutex
	tick := func(do func()) {
		for range time.Tick(100 * time.Millisecond) {
			do()
		}
	}
	for range 2 {
		go tick(func() {
			mu.Lock()
			host.Observe("tick", nil)
			mu.Unlock()
		})
	}
	go tick(func() {
		if _, err := conn.WriteTo([]byte{0}, net.UDPAddrFromAddrPort(netip.MustParseAddrPort(port80(host, 1)))); err != nil {
			panic(err)
		}
	})
	context.AfterFunc(ctx, func() { conn.Close() })
	for {
		_, _, _ = conn.ReadFrom(make([]byte, 1))
	}
}

// flood has node 2 write as fast as it can for ever, whatever its writes return.
func flood(ctx context.Context, host node.Host) error {
	if host.Self() == 2 {
		conn, err := host.Dial(ctx, "tcp", port80(host, 1))
		for chunk := make([]byte, 1000); err == nil; {
			_, _ = conn.Write(chunk)
		}
		return err
	}
	listener, err := host.Listen("tcp", ":80")
	if err != nil {
		return err
	}
	conn, err := listener.Accept()
	if err != nil {
		return err
	}
	host.ReportLeader(2)
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	if _, err := io.Copy(io.Discard, conn); os.IsTimeout(err) {
		host.Observe("silence", nil)
	} else if err != nil {
		host.Observe("reset", nil)
	}
	host.Observe("done", nil)
	return nil
}

func TestOnlyAKillResetsAVirtualNodesConnections(t *testing.T) {
	for action, want := range map[string]string{"kill": "reset_1", "crash": "silence_1"} {
		s := socketScenario("virtual", "flood", "200ms "+action+" 2")
		s.Link["rate"] = "1mbit"
		run, err := bench.Run(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		if got := run.Trials[0].Extra; got[want] != 1 || got["leader_0"] != 1 {
			t.Errorf("after a %s, got %v", action, got)
		}
	}
}

func waitForARealPipe(context.Context, node.Host) error {
	reader, writer, err := os.Pipe()
	if err == nil {
		defer writer.Close()
		_, err = reader.Read(make([]byte, 1))
	}
	return err
}

func socketScenario(network, script string, faults ...string) bench.Scenario {
	return bench.Scenario{
		Workloads: []string{"sockets"}, Nodes: []int{2}, Network: network, Trials: 1, Faults: faults,
		Params: map[string]string{"script": script}, Link: map[string]string{"delay": "10ms"},
	}
}

func TestSocketsBehaveAlikeOnEveryBackend(t *testing.T) {
	for _, network := range []string{"kernel", "userspace", "virtual"} {
		t.Run(network, func(t *testing.T) {
			t.Parallel()
			if network == "kernel" {
				namespacetest.NeedKernel(t)
			}
			s := socketScenario(network, "download,errors,conform")
			s.Transports, s.Reuse = allTransports, true
			run, err := bench.Run(t.Context(), s)
			if err != nil || len(run.Trials) != 3 {
				t.Fatal(run, err)
			}
			first := run.Trials[0]
			if first.Transport != "none" || first.Ideal != nil || first.Packets.Sent == 0 || first.Transports.TCPCongestion != "reno" {
				t.Errorf("got %+v", first)
			}
			var report strings.Builder
			if err := table.Write(&report, run, table.Options{Format: "json"}); err != nil || strings.Contains(report.String(), `"messages"`) {
				t.Errorf("the report counts messages: %s %v", &report, err)
			}
			// The handshake and the request each take a round trip.
			if least := 40 * time.Millisecond; *first.Latency < least || network == "virtual" && *first.Latency != least {
				t.Errorf("the download took %s", first.Latency)
			}
		})
	}
}

func TestFaultsSilenceGoroutinesInVirtualTime(t *testing.T) {
	for name, c := range map[string]struct {
		faults []string
		want   map[string]float64
	}{
		"crash":     {[]string{"1050ms crash 2"}, map[string]float64{"heard_0": 10, "heard_1": 0, "tick_1": 0}},
		"kill":      {[]string{"1050ms kill 2"}, map[string]float64{"heard_0": 10, "heard_1": 0, "tick_1": 0}},
		"restart":   {[]string{"1050ms crash 2", "2050ms restart 2"}, map[string]float64{"heard_1": 0, "heard_2": 19, "tick_2": 38, "savedonce_2": 1}},
		"partition": {[]string{"1050ms partition 1|2 for 1s"}, map[string]float64{"heard_1": 0, "heard_2": 19, "tick_1": 20}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, err := bench.Run(t.Context(), socketScenario("virtual", "beacon", c.faults...))
			if err != nil {
				t.Fatal(err)
			}
			for figure, want := range c.want {
				if got := run.Trials[0].Extra; got[figure] != want {
					t.Errorf("want %s=%g in %v", figure, want, got)
				}
			}
		})
	}
}

func TestSocketCodeThatFailsSaysWhy(t *testing.T) {
	for _, c := range [][]string{
		{"virtual", "fail", "died: it gave up"}, {"userspace", "fail", "it gave up"},
		{"virtual", "panic", "panic: in Run"}, {"virtual", "real", "waits for something real", "as a program", "waitForARealPipe"},
	} {
		t.Run(c[0]+" "+c[1], func(t *testing.T) {
			t.Parallel()
			run, _ := bench.Run(t.Context(), socketScenario(c[0], c[1]))
			for _, text := range c[2:] {
				if trial := run.Trials[0]; trial.Status != reports.StatusError || !strings.Contains(trial.Error, text) {
					t.Errorf("want %q in %s: %s", text, trial.Status, trial.Error)
				}
			}
		})
	}
}

func TestTheSimulatorRefusesSockets(t *testing.T) {
	if _, err := bench.Run(t.Context(), socketScenario("sim", "download")); !strings.Contains(fmt.Sprint(err), "use --network virtual") {
		t.Errorf("got %v", err)
	}
}

func TestVirtualTimeRefusesToPauseGoroutines(t *testing.T) {
	_, err := bench.Run(t.Context(), socketScenario("virtual", "beacon", "1s pause 2 for 900ms"))
	if !strings.Contains(fmt.Sprint(err), "timers would keep firing") {
		t.Errorf("got %v", err)
	}
}

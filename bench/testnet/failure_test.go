package testnet

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lossybench/lossybench/node"
)

const failVariable = "TESTNET_FAIL"

// failures are tests that must fail, each with what it must print.
var failures = map[string]struct {
	config Config
	test   func(*testing.T, *Network)
	want   string
}{
	"fatal":   {Config{Nodes: 1}, func(t *testing.T, _ *Network) { t.Fatal("my words") }, `my words(?s:.*)LOSSYBENCH_SEED=\d+`},
	"panic":   {Config{Nodes: 1, Seed: 5}, func(*testing.T, *Network) { panic("my words") }, `panic: my words(?s:.*)seed was 5`},
	"service": {Config{Nodes: 1, Seed: 5}, panicInAService, `panic: my words(?s:.*)seed was 5`},
	"fault":   {Config{Nodes: 2}, func(_ *testing.T, n *Network) { n.Fault("crash 3") }, `failure_test.go:\d+: .*no node 3 among 2`},
	"pause":   {Config{Nodes: 2}, func(_ *testing.T, n *Network) { n.Fault("pause 1") }, `cannot pause`},
	"host":    {Config{Nodes: 2}, func(_ *testing.T, n *Network) { n.Host(0) }, `ids are 1 to 2`},
	"forever": {Config{Nodes: 1}, func(*testing.T, *Network) { select {} }, `not ended after 1h0m0s(?s:.*)failure_test.go`},
	"mutex":   {Config{Nodes: 1}, holdAMutexAsleep, `virtual time has stopped(?s:.*)holdAMutexAsleep`},
	"nodes":   {Config{}, nil, `Config.Nodes must be from 1`},
	"link":    {Config{Nodes: 2, Link: "dealy=1ms"}, nil, `did you mean "delay"`},
	"share":   {Config{Nodes: 2, Link: "loss=0.5"}, nil, `0.5% or 50%`},
	"name":    {Config{Names: []string{"rest"}}, nil, `already has a meaning`},
}

func panicInAService(_ *testing.T, n *Network) {
	n.Go(1, func(context.Context, node.Host) { panic("my words") })
}

func holdAMutexAsleep(*testing.T, *Network) {
	var mu sync.Mutex
	mu.Lock()
	time.AfterFunc(time.Second, mu.Unlock)
	mu.Lock()
}

func skipUnlessRerun(t *testing.T) {
	if os.Getenv(failVariable) == "" {
		t.Skip("another test runs it, in a process of its own")
	}
}

// The second caller of Wait panics. If that is the network, the process ends, so this test cannot share one.
func TestWaitingAfterAPacket(t *testing.T) {
	skipUnlessRerun(t)
	Run(t, Config{Nodes: 1}, func(_ *testing.T, n *Network) {
		packets, _ := n.Host(1).ListenPacket("udp", ":9")
		_, _ = packets.WriteTo([]byte{1}, packets.LocalAddr())
		_, _, _ = packets.ReadFrom(make([]byte, 1))
		synctest.Wait()
	})
}

func TestFailing(t *testing.T) {
	skipUnlessRerun(t)
	lookPeriod = 20 * time.Millisecond
	for name, f := range failures {
		t.Run(name, func(t *testing.T) {
			Run(t, f.config, f.test)
			t.Log("went on")
		})
	}
}

// rerun returns what the tests print in another process.
func rerun(t *testing.T, flags ...string) (output string, passed bool) {
	command := exec.CommandContext(t.Context(), os.Args[0], flags...)
	command.Env = append(os.Environ(), failVariable+"=1", seedVariable+"=")
	printed, err := command.CombinedOutput()
	return string(printed), err == nil
}

func TestAFailureSaysWhy(t *testing.T) {
	output, passed := rerun(t, "-test.run=^TestFailing$")
	for name, f := range failures {
		_, own, _ := strings.Cut(output, "--- FAIL: TestFailing/"+name+" ")
		own, _, _ = strings.Cut(own, "--- FAIL")
		if passed || !regexp.MustCompile(f.want).MatchString(own) || strings.Contains(own, "went on") {
			t.Fatalf("%s should print %s:\n%s", name, f.want, output)
		}
	}
}

func TestACallOfWaitIsExplained(t *testing.T) {
	output, passed := rerun(t, "-test.run=^TestWaitingAfterAPacket$")
	if passed || !strings.Contains(output, "must use time.Sleep") {
		t.Errorf("the test printed:\n%s", output)
	}
}

func TestBenchmarksReportVirtualTime(t *testing.T) {
	output, passed := rerun(t, "-test.run=^$", "-test.bench=.", "-test.count=2")
	roundTrips := regexp.MustCompile(`Benchmark(Ping|Dial)/virtual\S*\s+\d+\s+20000000 ns/op`).FindAllString(output, -1)
	if !passed || len(roundTrips) != 4 {
		t.Errorf("each operation is one round trip of 20ms:\n%s", output)
	}
}

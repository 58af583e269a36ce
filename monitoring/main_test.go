//go:build monitoring

// Package monitoring tests the files of this folder, and the report, with the
// real Prometheus, promtool and Chromium. Run it with make test-monitoring.
package monitoring

import (
	"bytes"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// waitLimit is how long anything that is bound to happen may take.
const waitLimit = 3 * time.Minute

// binary is lossybench, and gossipBinary the tutorial's program.
var binary, gossipBinary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "lossybench-monitoring")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	binary, gossipBinary = filepath.Join(dir, "lossybench"), filepath.Join(dir, "gossip")
	if out, err := exec.Command("go", "build", "-o", dir, "../bench/cmd/lossybench", "../bench/examples/gossip").CombinedOutput(); err != nil {
		log.Panicf("building lossybench: %v\n%s", err, out)
	}
	m.Run()
}

// output runs a command that must succeed.
func output(t testing.TB, cmd *exec.Cmd) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return out
}

// background starts a command that goes on until stop, or the test's end, interrupts it.
func background(t testing.TB, cmd *exec.Cmd) (stop func()) {
	t.Helper()
	var printed bytes.Buffer
	cmd.Stdout, cmd.Stderr = &printed, &printed
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		const interrupted = 130
		if err := cmd.Wait(); err != nil && cmd.ProcessState.ExitCode() != interrupted || t.Failed() {
			t.Errorf("%s ended with %v:\n%s", cmd, err, &printed)
		}
	})
	t.Cleanup(stop)
	return stop
}

// freeAddress returns a loopback address on which nothing listens.
func freeAddress(t testing.TB) (address, port string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	address = listener.Addr().String()
	_, port, _ = net.SplitHostPort(address)
	return address, port
}

func await(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitLimit); !happened(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func readFile(t testing.TB, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

package live

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// An echoConsole answers a fault with itself. The fault "wait" lasts until its context ends.
type echoConsole struct {
	faults           atomic.Int64
	waiting, givenUp chan struct{}
}

func (c *echoConsole) Fault(ctx context.Context, line string) ([]string, error) {
	c.faults.Add(1)
	if line == "wait" {
		close(c.waiting)
		<-ctx.Done()
		close(c.givenUp)
	}
	return []string{line}, context.Cause(ctx)
}

func (*echoConsole) Shell(context.Context, string, *os.File) error { return errors.ErrUnsupported }

func serve(t *testing.T) (*Server, *echoConsole, Cluster) {
	t.Helper()
	tmp, err := os.MkdirTemp("/tmp", "live") //nolint:usetesting // The name of a test would make the path of a socket too long.
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(tmp) })
	t.Setenv("TMPDIR", tmp)
	console := &echoConsole{waiting: make(chan struct{}), givenUp: make(chan struct{})}
	server, err := Serve(About{Workload: "echo", PID: os.Getpid()}, console)
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	cluster, err := Find(t.Context(), "")
	check(t, err)
	return server, console, cluster
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// plant makes a folder that looks like a cluster's.
func plant(t *testing.T, name string) (folder string, listener *net.UnixListener) {
	folder = filepath.Join(os.TempDir(), folderPrefix+name)
	check(t, os.Mkdir(folder, 0o700))
	check(t, os.WriteFile(filepath.Join(folder, aboutName), []byte(`{"Workload": "planted"}`), 0o600))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(folder, socketName)})
	check(t, err)
	listener.SetUnlinkOnClose(false)
	t.Cleanup(func() { listener.Close() })
	return folder, listener
}

func TestListTrustsOnlyPrivateFoldersWithALiveSocket(t *testing.T) {
	server, _, _ := serve(t)
	stale, listener := plant(t, "stale")
	open, _ := plant(t, "open")
	if own, _ := List(); len(own) != 3 {
		t.Fatalf("found %+v, want all three", own)
	}
	check(t, listener.Close())
	check(t, os.Chmod(open, 0o777))
	check(t, os.Symlink(server.Dir.Path, filepath.Join(os.TempDir(), folderPrefix+"link")))
	if own, _ := List(); len(own) != 1 || own[0].Workload != "echo" {
		t.Errorf("found %+v", own)
	}
	if _, err := os.Stat(stale); err == nil {
		t.Error("the stale folder is still there")
	}
}

func TestAFaultIsWithdrawnWhenItsClientGivesUp(t *testing.T) {
	_, console, cluster := serve(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-console.waiting
		cancel()
	}()
	if _, err := cluster.Fault(ctx, "wait"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-console.givenUp
}

func TestAHugeRequestIsRefused(t *testing.T) {
	_, console, cluster := serve(t)
	if _, err := cluster.Fault(t.Context(), strings.Repeat("x", 1<<20)); err == nil || console.faults.Load() > 0 {
		t.Errorf("got %v, and %d faults", err, console.faults.Load())
	}
}

package conformance

import (
	"context"
	"errors"
	"flag"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/fabric"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/transport"
)

// isolatedVariable marks the copy of the test that may make namespaces.
const isolatedVariable = "LOSSYBENCH_TEST_ISOLATED"

func TestKernel(t *testing.T) {
	t.Parallel()
	if os.Getenv(isolatedVariable) != "" {
		conform(t, fabric.Config{}, backend.Kernel, joinKernel)
		return
	}
	namespacetest.NeedKernel(t)
	self, err := os.Executable()
	must(t, err)
	_, subtests, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	child := exec.CommandContext(t.Context(), self, "-test.v", "-test.run=^TestKernel$/"+subtests)
	child.Env, child.SysProcAttr = append(os.Environ(), isolatedVariable+"=1"), &syscall.SysProcAttr{}
	stack.Isolate(backend.Kernel, child.SysProcAttr)
	output, err := child.CombinedOutput()
	if t.Logf("%s", output); err != nil || !strings.Contains(string(output), "--- PASS: TestKernel/") {
		t.Errorf("the isolated tests did not pass: %v", err)
	}
}

const threadNamespace = "/proc/thread-self/ns/net"

// visit calls do on a thread that move has put in another network namespace.
func visit(move func() error, do func()) error {
	runtime.LockOSThread()
	home, err := os.Open(threadNamespace)
	if err != nil {
		return err
	}
	defer home.Close()
	if err := move(); err != nil {
		return err
	}
	do()
	if err := enter(home); err != nil {
		return err
	}
	runtime.UnlockOSThread()
	return nil
}

func enter(namespace *os.File) error { return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET) }

func joinKernel(t testing.TB, c stack.Config) (_ stack.Stack, device *os.File, err error) {
	var sockets namespacedStack
	failure := visit(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() {
		if sockets.namespace, err = os.Open(threadNamespace); err == nil {
			t.Cleanup(func() { sockets.namespace.Close() })
			sockets.Stack, device, err = stack.Join(c)
		}
	})
	return sockets, device, errors.Join(failure, err)
}

// A namespacedStack opens its sockets in a namespace that is not the process's.
type namespacedStack struct {
	stack.Stack
	namespace *os.File
}

func openIn[Socket any](s namespacedStack, open func() (Socket, error)) (socket Socket, err error) {
	failure := visit(func() error { return enter(s.namespace) }, func() { socket, err = open() })
	return socket, errors.Join(failure, err)
}

func (s namespacedStack) ListenTCP(local netip.AddrPort, options transport.TCPOptions) (net.Listener, error) {
	return openIn(s, func() (net.Listener, error) { return s.Stack.ListenTCP(local, options) })
}

func (s namespacedStack) DialTCP(ctx context.Context, remote netip.AddrPort, options transport.TCPOptions) (net.Conn, error) {
	return openIn(s, func() (net.Conn, error) { return s.Stack.DialTCP(ctx, remote, options) })
}

func (s namespacedStack) ListenUDP(local netip.AddrPort) (net.PacketConn, error) {
	return openIn(s, func() (net.PacketConn, error) { return s.Stack.ListenUDP(local) })
}

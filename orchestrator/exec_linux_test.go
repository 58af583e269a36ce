package orchestrator_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/orchestrator"
)

// TestTCPSettingsProgram is a command: each end of a connection prints what it got.
func TestTCPSettingsProgram(t *testing.T) {
	if os.Getenv("LOSSYBENCH_ADDR") == "" {
		t.Skip("runs only under Exec")
	}
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	address, deadline := stack.Address(1).String()+":80", time.Now().Add(transferTimeout)
	var conn net.Conn
	if os.Getenv("LOSSYBENCH_NODE") == "1" {
		var config net.ListenConfig
		config.SetMultipathTCP(false)
		listener, err := config.Listen(t.Context(), "tcp4", address)
		must(err)
		must(listener.(*net.TCPListener).SetDeadline(deadline))
		conn, err = listener.Accept()
		must(err)
	} else {
		conn = dialUntil(t, address, deadline)
		_, err := io.ReadAll(conn)
		must(err)
	}
	defer conn.Close()
	raw, err := conn.(*net.TCPConn).SyscallConn()
	must(err)
	must(raw.Control(func(fd uintptr) {
		const tcpRTOMinUS = 45
		name, _ := unix.GetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION)
		floor, _ := unix.GetsockoptInt(int(fd), unix.IPPROTO_TCP, tcpRTOMinUS)
		info, _ := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
		fmt.Printf("congestion=%s window=%d floor=%dus\n", name, info.Snd_cwnd, floor)
	}))
}

func TestExecSetsTheProgramsTCP(t *testing.T) {
	namespacetest.NeedKernel(t)
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	for want, c := range map[string]orchestrator.ExecConfig{
		"congestion=reno ":            {Settings: transport.Settings{TCPCongestion: "reno"}},
		"congestion=cubic ":           {Settings: transport.Settings{TCPCongestion: "cubic"}},
		"congestion=cubic window=32 ": {Settings: transport.Settings{TCPCongestion: "cubic", TCPInitialWindow: 32}},
		"floor=40000us":               {Settings: transport.Settings{TCPRTOMin: 40 * time.Millisecond}},
	} {
		t.Run(want, func(t *testing.T) {
			var output strings.Builder
			c.Command = []string{os.Args[0], "-test.run=^TestTCPSettingsProgram$"}
			c.Nodes, c.Timeout, c.Stdout, c.Stderr = 2, transferTimeout, &output, &output
			if err := c.Check(); err != nil {
				t.Skip(err)
			}
			if _, err := orchestrator.Exec(t.Context(), c); err != nil || strings.Count(output.String(), want) != 2 {
				t.Errorf("it ended with %v, and printed:\n%s", err, &output)
			}
		})
	}
}

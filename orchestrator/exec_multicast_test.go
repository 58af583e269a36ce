package orchestrator_test

import (
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
	"github.com/lossybench/lossybench/orchestrator"
)

// TestMulticastProgram is a command: each node calls on every kind of shared
// address until it has heard the other node on each.
func TestMulticastProgram(t *testing.T) {
	self := os.Getenv("LOSSYBENCH_ADDR")
	if self == "" {
		t.Skip("runs only under Exec")
	}
	const port = 7700
	addresses := []string{"239.9.9.9", "198.18.255.255", "255.255.255.255"}
	conn, err := net.ListenMulticastUDP("udp4", nil, &net.UDPAddr{IP: net.ParseIP(addresses[0]), Port: port})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	heard, buffer := map[string]bool{}, make([]byte, 100)
	// The last round is for a node that began to listen later than this one.
	for done := false; !done; {
		done = len(heard) == len(addresses)
		for _, address := range addresses {
			if _, err := conn.WriteTo([]byte(address), &net.UDPAddr{IP: net.ParseIP(address), Port: port}); err != nil {
				t.Fatal(err)
			}
		}
		for err := conn.SetReadDeadline(time.Now().Add(20 * time.Millisecond)); err == nil; {
			var n int
			var from *net.UDPAddr
			if n, from, err = conn.ReadFromUDP(buffer); err == nil && from.IP.String() != self {
				heard[string(buffer[:n])] = true
			}
		}
	}
}

func TestExecDeliversMulticastAndBroadcast(t *testing.T) {
	namespacetest.NeedKernel(t)
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	var output strings.Builder
	if _, err := orchestrator.Exec(t.Context(), orchestrator.ExecConfig{
		Command: []string{os.Args[0], "-test.run=^TestMulticastProgram$"}, Nodes: 2, Timeout: transferTimeout, Stdout: &output, Stderr: &output,
	}); err != nil {
		t.Errorf("%v\n%s", err, &output)
	}
}

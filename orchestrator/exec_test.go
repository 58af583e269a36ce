package orchestrator_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/orchestrator"
)

const (
	transferBytes   = 2_200_000
	transferTimeout = time.Minute
)

// TestTransferProgram is the command of other tests: node 2 downloads from node 1.
func TestTransferProgram(t *testing.T) {
	if os.Getenv("LOSSYBENCH_ADDR") == "" {
		t.Skip("runs only under Exec")
	}
	address, content := stack.Address(1).String()+":80", bytes.Repeat([]byte("0123456789a"), transferBytes/11)
	deadline := time.Now().Add(transferTimeout)
	if os.Getenv("LOSSYBENCH_NODE") == "1" {
		listener, err := net.Listen("tcp4", address)
		if err != nil {
			t.Fatal(err)
		}
		if err := listener.(*net.TCPListener).SetDeadline(deadline); err != nil {
			t.Fatal(err)
		}
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if err := conn.SetDeadline(deadline); err != nil {
			t.Fatal(err)
		}
		if _, err := conn.Write(content); err != nil {
			t.Fatal(err)
		}
		return
	}
	conn := dialUntil(t, address, deadline)
	if received, err := io.ReadAll(conn); err != nil || !bytes.Equal(received, content) {
		t.Fatalf("%d bytes arrived, then %v", len(received), err)
	}
}

// dialUntil waits for another node to listen.
func dialUntil(t *testing.T, address string, deadline time.Time) net.Conn {
	for dialer := (net.Dialer{Deadline: deadline}); ; time.Sleep(10 * time.Millisecond) {
		conn, err := dialer.Dial("tcp4", address)
		if err == nil {
			if err := conn.SetDeadline(deadline); err != nil {
				t.Fatal(err)
			}
			return conn
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func execTransfer(t *testing.T, c orchestrator.ExecConfig) orchestrator.ExecResult {
	namespacetest.NeedKernel(t)
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	var output strings.Builder
	c.Command = []string{os.Args[0], "-test.run=^TestTransferProgram$"}
	c.Nodes, c.Seed, c.Timeout, c.Stdout, c.Stderr = 2, 1, transferTimeout, &output, &output
	if err := c.Check(); err != nil {
		t.Fatal(err)
	}
	result, err := orchestrator.Exec(t.Context(), c)
	if err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	return result
}

func TestKernelTCPIsImpairedPerWirePacket(t *testing.T) {
	for _, noOffload := range []bool{false, true} {
		t.Run(fmt.Sprint("no-offload=", noOffload), func(t *testing.T) {
			const mtu, loss = 1300, 0.02
			var capture bytes.Buffer
			model := link.Model{Delay: time.Millisecond / 2, Loss: loss, Duplicate: 0.01, Reorder: 0.01}
			counts := execTransfer(t, orchestrator.ExecConfig{Network: link.Network{Model: model, Shared: link.Shared{MTU: mtu}}, NoOffload: noOffload, Capture: &capture}).Packets
			expected := loss * float64(counts.Sent)
			if counts.Sent < transferBytes/mtu || math.Abs(float64(counts.Lost)-expected) > 5*math.Sqrt(expected) || counts.Duplicated == 0 {
				t.Errorf("counted %+v", counts)
			}
			reader, err := pcapgo.NewReader(&capture)
			if err != nil {
				t.Fatal(err)
			}
			largest, payload := 0, 0
			for packet := range gopacket.NewPacketSource(reader, reader.LinkType()).Packets() {
				largest = max(largest, len(packet.Data()))
				payload += len(packet.Layer(layers.LayerTypeTCP).LayerPayload())
			}
			if largest != mtu || payload < transferBytes {
				t.Errorf("the capture has %d bytes of payload, in packets of up to %d", payload, largest)
			}
		})
	}
}

// A slowDisk holds up the fabric that writes its capture there.
type slowDisk struct{}

func (slowDisk) Write(p []byte) (int, error) {
	time.Sleep(50 * time.Millisecond)
	return len(p), nil
}

func TestExecSaysWhenPacketsAreLate(t *testing.T) {
	result := execTransfer(t, orchestrator.ExecConfig{Network: link.Network{Model: link.Model{Delay: 4 * time.Millisecond, Rate: 100e6}}, Capture: slowDisk{}})
	if !result.Late {
		t.Errorf("a mean lateness of %v was not reported", result.MeanLateness)
	}
}

func TestExecAppliesFaultsToTraffic(t *testing.T) {
	// At the network's own rate, the transfer would outlast its timeout.
	faster, err := fault.Parse("100ms link 1-2 rate=1gbit")
	if err != nil {
		t.Fatal(err)
	}
	result := execTransfer(t, orchestrator.ExecConfig{Network: link.Network{Model: link.Model{Rate: 200e3, Queue: 3000}}, Faults: []fault.Fault{faster}})
	if len(result.Unapplied) > 0 {
		t.Errorf("%q did not happen", result.Unapplied)
	}
}

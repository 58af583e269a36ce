// Package nodeproc is the inside of a node's process: it drives one protocol
// over a real transport, for the orchestrator or on its own.
package nodeproc

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime/pprof"
	"time"

	"github.com/lossybench/lossybench/internal/attach"
	"github.com/lossybench/lossybench/internal/clock"
	"github.com/lossybench/lossybench/internal/control"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/transport"
)

const (
	port = 7000
	// exitGrace is how long a node with files to write may outlive its control socket.
	exitGrace = time.Second
)

// Init runs the node and exits, if this process is one.
func Init(workloads []node.Workload) {
	if os.Getenv(control.NodeVariable) == "" {
		return
	}
	takeName()
	if err := serve(workloads); err != nil {
		fatal(err)
	}
	os.Exit(0)
}

func fatal(err error) {
	fmt.Fprintln(os.Stderr, "node failed:", err)
	os.Exit(1)
}

func serve(workloads []node.Workload) error {
	socket, err := attach.UnixConn(os.NewFile(control.Descriptor, "control"))
	if err != nil {
		return fmt.Errorf("%s is set, but this process was not started by lossybench: %w", control.NodeVariable, err)
	}
	conn := control.NewConn(socket)
	first, err := conn.Read()
	if err != nil {
		return err
	}
	config, err := control.Decode[control.Attach](first)
	if err != nil {
		return err
	}
	if config.ProfileFile != "" {
		stop, err := profile(config.ProfileFile)
		if err != nil {
			return err
		}
		defer stop()
	}
	s := &servant{workloads: workloads, conn: conn, config: config}
	var device *os.File
	if s.stack, device, err = attach.Join(config.Network); err != nil {
		return err
	}
	// macOS may destroy a socket that is closed while it is being passed.
	defer device.Close()
	if err := attach.SendDevice(socket, device); err != nil {
		return err
	}
	if err := s.listen(); err != nil {
		return err
	}
	if config.QlogDir != "" {
		defer s.endpoint.Close()
	}
	return s.serve()
}

func profile(path string) (stop func(), err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() {
		pprof.StopCPUProfile()
		file.Close()
	}, nil
}

func (s *servant) listen() (err error) {
	network := s.config.Network
	s.endpoint, err = transport.Listen(transport.Config{
		Settings: s.config.Transport, Self: transport.Peer(network.Node), Incarnation: s.config.Incarnation,
		Stack: s.stack, Credentials: s.config.Credentials, MTU: network.MTU, RoundTrip: s.config.RoundTrip,
		BufferBytes: network.BufferBytes, QlogDir: s.config.QlogDir,
		Address: func(peer transport.Peer) netip.AddrPort { return netip.AddrPortFrom(attach.Address(int(peer)), port) },
	})
	if err != nil {
		return err
	}
	if s.alarm, err = clock.NewAlarm(); err != nil {
		return err
	}
	if s.config.LowerPriority {
		if err := lowerPriority(); err != nil {
			return fmt.Errorf("lowering the node's priority: %w", err)
		}
	}
	return nil
}

// readCommands ends the process when the orchestrator goes, even if the
// protocol is stuck.
func (s *servant) readCommands(commands chan<- control.Frame, gone chan<- struct{}) {
	for {
		frame, err := s.conn.Read()
		if err != nil {
			close(gone)
			time.Sleep(exitGrace)
			os.Exit(1)
		}
		commands <- frame
	}
}

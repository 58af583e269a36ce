// Package namespace makes network namespaces in child processes, and finds out
// whether this machine allows that.
package namespace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/network/stack"
)

// childVariable marks a child that this package started, and holds its [stack.Config].
const childVariable = "LOSSYBENCH_ATTACH"

// childName is what ps shows for such a child.
const childName = "node-keeper"

// UDPPort is the port of the socket that [JoinUDP] returns.
const UDPPort = 7000

var (
	initialised atomic.Bool
	errNoInit   = errors.New("this program cannot start copies of itself: call bench.Init first in main or TestMain")
)

// Init never returns in a child that this package started.
func Init() {
	initialised.Store(true)
	text, isChild := os.LookupEnv(childVariable)
	if !isChild {
		return
	}
	if err := runChild(text); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	// Unlike os.Exit, this skips the race detector's pause of a second.
	syscall.Exit(0)
}

func runChild(text string) error {
	var config stack.Config
	if err := errors.Join(json.Unmarshal([]byte(text), &config), os.Unsetenv(childVariable)); err != nil {
		return err
	}
	parent, err := rawio.UnixConn(os.NewFile(3, "parent"))
	if err != nil {
		return err
	}
	sockets, device, err := stack.Join(config)
	if err != nil {
		return err
	}
	if err := errors.Join(rawio.SendDevice(parent, device), device.Close()); err != nil {
		return err
	}
	socket, err := listenUDP(sockets, config)
	if err != nil {
		return err
	}
	file, err := socket.(*net.UDPConn).File()
	if err != nil {
		return err
	}
	return rawio.SendDevice(parent, file)
}

func listenUDP(sockets stack.Stack, c stack.Config) (net.PacketConn, error) {
	return sockets.ListenUDP(netip.AddrPortFrom(stack.Address(c.Node), UDPPort))
}

// startChild runs this executable again, in namespaces and a process group of
// its own. The child hands over its device and a UDP socket.
func startChild(cmd *exec.Cmd, config stack.Config) (*net.UnixConn, error) {
	if !initialised.Load() {
		return nil, errNoInit
	}
	text, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	if cmd.Path, err = os.Executable(); err != nil {
		return nil, err
	}
	conn, far, err := rawio.SocketPair(0)
	if err != nil {
		return nil, err
	}
	defer far.Close()
	cmd.Args = []string{childName}
	cmd.Env = append(cmd.Environ(), childVariable+"="+string(text))
	cmd.ExtraFiles = []*os.File{far}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stack.Isolate(config.Backend, cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		conn.Close()
		return nil, fmt.Errorf("cannot start a process in a network namespace of its own (%w)", err)
	}
	return conn, nil
}

// JoinUDP makes a node that is only a UDP socket in this process, on
// [UDPPort], and returns it with the device that the fabric must get.
func JoinUDP(c stack.Config) (net.PacketConn, *os.File, error) {
	if c.Backend.HasLinuxStack() {
		return joinKernelUDP(c)
	}
	sockets, device, err := stack.Join(c)
	if err != nil {
		return nil, nil, err
	}
	socket, err := listenUDP(sockets, c)
	if err != nil {
		device.Close()
		return nil, nil, err
	}
	return socket, device, nil
}

// joinKernelUDP has a child make the namespace, which then lasts as long as the
// descriptors that the child hands over.
func joinKernelUDP(c stack.Config) (net.PacketConn, *os.File, error) {
	var complaint strings.Builder
	cmd := &exec.Cmd{Stderr: &complaint}
	child, err := startChild(cmd, c)
	if err != nil {
		return nil, nil, err
	}
	defer child.Close()
	device, deviceErr := rawio.ReceiveDevice(child)
	file, err := rawio.ReceiveDevice(child)
	if err == nil {
		defer file.Close()
	}
	if exit := cmd.Wait(); exit != nil && errors.Is(err, io.EOF) {
		device.Close()
		return nil, nil, fmt.Errorf("cannot set up a network namespace (%s)", cmp.Or(strings.TrimSpace(complaint.String()), exit.Error()))
	}
	var socket net.PacketConn
	if err = cmp.Or(deviceErr, err); err == nil {
		socket, err = net.FilePacketConn(file)
	}
	if err != nil {
		device.Close()
		return nil, nil, err
	}
	return socket, device, nil
}

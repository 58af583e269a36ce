package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/internal/transport"
)

const (
	// TUNPath is the device that makes TUN interfaces.
	TUNPath = "/dev/net/tun"
	// deviceQueue is how many packets may wait for the fabric to read them.
	// Any more are dropped, and counted in [Counters.HostDrops].
	deviceQueue = 8192
)

// Isolate makes a child start in the namespaces that its backend needs.
func Isolate(b backend.Backend, attr *syscall.SysProcAttr) {
	if !b.HasLinuxStack() {
		return
	}
	attr.Cloneflags |= unix.CLONE_NEWNET
	if uid := os.Geteuid(); uid != 0 {
		// Only the namespace's root keeps its capabilities across exec.
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: 0, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Getegid(), Size: 1}}
	}
}

// IsolateProgram is [Isolate] for the supervisor of a program, which also gets its
// own host name, mounts and IPC. It keeps the user's id, since some programs refuse to
// run as root, and passes on the capabilities that rule its namespaces.
func IsolateProgram(attr *syscall.SysProcAttr) {
	Isolate(backend.Kernel, attr)
	attr.Cloneflags |= unix.CLONE_NEWUTS | unix.CLONE_NEWNS | unix.CLONE_NEWIPC
	if attr.UidMappings != nil {
		attr.UidMappings[0].ContainerID, attr.GidMappings[0].ContainerID = os.Geteuid(), os.Getegid()
		attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_ADMIN}
	}
}

// A kernelStack is the system's stack in a namespace of its own.
type kernelStack struct {
	transport.HostStack
	offload bool
	// initialWindow is set on the route, for all sockets. It is 0 for the default.
	initialWindow int
}

func (s *kernelStack) ListenTCP(local netip.AddrPort, options transport.TCPOptions) (net.Listener, error) {
	return s.HostStack.ListenTCP(local, s.beyondRoute(options))
}

func (s *kernelStack) DialTCP(ctx context.Context, remote netip.AddrPort, options transport.TCPOptions) (net.Conn, error) {
	return s.HostStack.DialTCP(ctx, remote, s.beyondRoute(options))
}

func (s *kernelStack) DialUDP(remote netip.AddrPort) (ConnectedUDP, error) {
	dialer := net.Dialer{Control: func(_, _ string, socket syscall.RawConn) error {
		return sockopt.Control(socket, func(fd int) error { return sockopt.SetBuffers(fd, s.UDPBufferBytes) })
	}}
	conn, err := dialer.Dial("udp4", remote.String())
	if err != nil {
		return nil, err
	}
	return conn.(*net.UDPConn), nil
}

// beyondRoute leaves out what the route provides. A socket refuses any other initial window.
func (s *kernelStack) beyondRoute(options transport.TCPOptions) transport.TCPOptions {
	if options.InitialWindow == s.initialWindow {
		options.InitialWindow = 0
	}
	return options
}

func (s *kernelStack) Granted() transport.Granted {
	granted := s.HostStack.Granted()
	granted.Offload = s.offload
	granted.TCPInitialWindow = cmp.Or(s.initialWindow, sockopt.DefaultInitialWindow)
	return granted
}

func (*kernelStack) Counters() (Counters, error) { return readCounters() }

func joinKernel(c Config) (Stack, *os.File, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	loopback := interfaceRequest("lo")
	if err := unix.IoctlIfreq(socket, unix.SIOCGIFFLAGS, loopback); err != nil || loopback.Uint16()&unix.IFF_UP != 0 {
		return nil, nil, errors.New("this process is not in a fresh network namespace, and the host's network must not be changed")
	}
	tun, err := unix.Open(TUNPath, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, nil, &os.PathError{Op: "open", Path: TUNPath, Err: err}
	}
	device := os.NewFile(uintptr(tun), TUNPath)
	if err := configure(socket, tun, c); err != nil {
		device.Close()
		return nil, nil, err
	}
	return &kernelStack{
		// A dead node's FIN would be repeated for minutes, by a socket that keeps its whole namespace alive.
		HostStack:     transport.HostStack{UDPBufferBytes: c.BufferBytes, ResetOnClose: true},
		offload:       !c.NoOffload && enableOffloads(tun),
		initialWindow: c.DefaultTCP.InitialWindow,
	}, device, nil
}

func interfaceRequest(name string) *unix.Ifreq {
	request, _ := unix.NewIfreq(name) // Only a long name fails.
	return request
}

func configure(socket, tun int, c Config) error {
	// A container may mount these read-only; the defaults then serve all but
	// very long, fast links.
	for name, value := range map[string]string{
		"ipv6/conf/default/disable_ipv6": "1",
		"ipv4/tcp_rmem":                  fmt.Sprint("4096 131072 ", c.BufferBytes),
		"ipv4/tcp_wmem":                  fmt.Sprint("4096 16384 ", c.BufferBytes),
	} {
		_ = setSysctl(name, value)
	}

	request := interfaceRequest(deviceName)
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI | unix.IFF_VNET_HDR)
	if err := unix.IoctlIfreq(tun, unix.TUNSETIFF, request); err != nil {
		return fmt.Errorf("creating a TUN device: %w", err)
	}
	// Closing an ordinary device waits some 30 ms for the kernel to remove it, so
	// that a killed fabric would linger for seconds. A persistent one goes with
	// its namespace instead, in the background.
	if err := unix.IoctlSetInt(tun, unix.TUNSETPERSIST, 1); err != nil {
		return fmt.Errorf("tying the TUN device to its namespace: %w", err)
	}
	if err := unix.IoctlIfreq(socket, unix.SIOCGIFINDEX, request); err != nil {
		return fmt.Errorf("finding the TUN device: %w", err)
	}
	if err := setQueueLength(request.Uint32(), deviceQueue); err != nil {
		return fmt.Errorf("setting the TUN device's queue length: %w", err)
	}
	if err := removeQueueDiscipline(request.Uint32()); err != nil {
		return fmt.Errorf("removing the TUN device's queue discipline: %w", err)
	}

	address := func(bytes []byte) func(*unix.Ifreq) {
		return func(r *unix.Ifreq) { _ = r.SetInet4Addr(bytes) }
	}
	up := func(r *unix.Ifreq) { r.SetUint16(unix.IFF_UP | unix.IFF_MULTICAST) }
	for _, step := range []struct {
		name, what string
		operation  uint
		fill       func(*unix.Ifreq)
	}{
		{deviceName, "MTU", unix.SIOCSIFMTU, func(r *unix.Ifreq) { r.SetUint32(uint32(c.MTU)) }},
		{deviceName, "address", unix.SIOCSIFADDR, address(Address(c.Node).AsSlice())},
		{deviceName, "netmask", unix.SIOCSIFNETMASK, address([]byte{255, 255, 0, 0})},
		{deviceName, "flags", unix.SIOCSIFFLAGS, up},
		{"lo", "flags", unix.SIOCSIFFLAGS, up},
	} {
		request := interfaceRequest(step.name)
		step.fill(request)
		if err := unix.IoctlIfreq(socket, step.operation, request); err != nil {
			return fmt.Errorf("setting the %s of %s: %w", step.what, step.name, err)
		}
	}
	if c.ECN {
		if err := setSysctl("ipv4/tcp_ecn", "1"); err != nil {
			return fmt.Errorf("turning on ECN: %w", err)
		}
	}
	if c.Multicast {
		if err := routeMulticast(request.Uint32()); err != nil {
			return fmt.Errorf("adding the route for multicast: %w", err)
		}
	}
	return setDefaultTCP(request.Uint32(), c.DefaultTCP)
}

func setSysctl(name, value string) error {
	return os.WriteFile("/proc/sys/net/"+name, []byte(value), 0)
}

func setDefaultTCP(device uint32, o transport.TCPOptions) error {
	if o.RTOMin != 0 {
		if err := setSysctl("ipv4/tcp_rto_min_us", fmt.Sprint(o.RTOMin.Microseconds())); err != nil {
			return fmt.Errorf("setting tcp-rto-min: %w", err)
		}
	}
	if o.InitialWindow != 0 {
		if err := setTCPRoute(device, "", o.InitialWindow); err != nil {
			return fmt.Errorf("setting tcp-initial-window: %w", err)
		}
	}
	if o.Congestion == "" || setSysctl("ipv4/tcp_congestion_control", o.Congestion) == nil {
		return nil
	}
	// A namespace's default must be on the host's allowed list. A route may name any
	// algorithm, but it also overrides a choice that a program makes before connecting.
	if err := setTCPRoute(device, o.Congestion, o.InitialWindow); err != nil {
		return sockopt.CongestionError(o.Congestion, err)
	}
	return nil
}

// enableOffloads asks for batches of TCP, and from Linux 6.2 of UDP as well.
func enableOffloads(tun int) bool {
	const tcp = unix.TUN_F_CSUM | unix.TUN_F_TSO4
	return unix.IoctlSetInt(tun, unix.TUNSETOFFLOAD, tcp|unix.TUN_F_USO4|unix.TUN_F_USO6) == nil ||
		unix.IoctlSetInt(tun, unix.TUNSETOFFLOAD, tcp) == nil
}

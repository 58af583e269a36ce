package attach

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/link"
)

// Socket buffers are limits, not allocations, so they can be generous.
const (
	minBufferBytes = 8 << 20
	maxBufferBytes = 256 << 20
	// assumedRate sizes the buffers of a link that has no rate limit.
	assumedRate = 1e9
)

// Config says how a node joins the network.
type Config struct {
	Backend Backend
	Node    int
	// MTU is the largest IP packet; 0 is the default.
	MTU int
	// NoOffload makes the kernel hand over wire packets one by one, as the
	// userspace stack always does.
	NoOffload bool
	// BufferBytes bounds each socket's buffers; see [BufferBytes].
	BufferBytes int
	// DefaultTCP sets Congestion and RTOMin for other programs' sockets in a
	// kernel node's namespace.
	DefaultTCP TCPOptions
}

// Join gives this process a stack, and the device that the fabric must get.
// For the kernel backend, the process must have been started under [Isolate].
//
// A kernel device is a TUN descriptor, whose packets follow a virtio_net_hdr. A
// userspace device is a stream socket, whose packets follow their own length in
// two big-endian bytes; its stack stops when the fabric closes it.
func Join(c Config) (Stack, *os.File, error) {
	if c.Node < 1 || c.Node > MaxNodes {
		return nil, nil, fmt.Errorf("node %d is not in 1..%d", c.Node, MaxNodes)
	}
	c.MTU = cmp.Or(c.MTU, link.DefaultMTU)
	c.BufferBytes = cmp.Or(c.BufferBytes, minBufferBytes)
	switch c.Backend {
	case Kernel:
		return joinKernel(c)
	case Userspace:
		return joinUserspace(c)
	}
	return nil, nil, fmt.Errorf("unknown backend %q", c.Backend)
}

// BufferBytes is a socket buffer that leaves the link, not the window, to limit
// a flow: twice what the longest link holds in a round trip, with its queue.
func BufferBytes(n link.Network, nodes int) int {
	worst := n.Worst(nodes)
	rate := max(assumedRate, float64(n.Rate), float64(n.NodeRate), float64(worst.Rate))
	inFlight := 2 * (worst.Delay + worst.Jitter).Seconds() * rate / 8
	return int(min(max(2*(inFlight+float64(worst.Queue)), minBufferBytes), maxBufferBytes))
}

// CheckTCPOptions says why a backend's stack would refuse the options, if it would.
func CheckTCPOptions(b Backend, o TCPOptions) error {
	if b == Userspace {
		return checkUserspaceTCP(o)
	}
	return checkKernelTCP(o)
}

// SendDevice passes a descriptor, as one byte of the stream. On macOS, keep a socket
// open until it has arrived: the system may destroy one that only a message holds.
func SendDevice(c *net.UnixConn, f *os.File) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	return control(raw, func(fd int) error {
		_, _, err := c.WriteMsgUnix([]byte{0}, unix.UnixRights(fd), nil)
		return err
	})
}

// ReceiveDevice takes what [SendDevice] passed. It returns [io.EOF] if the
// other end closed instead.
func ReceiveDevice(c *net.UnixConn) (*os.File, error) {
	rights := make([]byte, unix.CmsgSpace(4))
	n, rightsLength, _, _, err := c.ReadMsgUnix(make([]byte, 1), rights)
	if errors.Is(err, io.EOF) || (err == nil && n == 0) {
		return nil, io.EOF
	}
	if err != nil {
		return nil, err
	}
	if messages, _ := unix.ParseSocketControlMessage(rights[:rightsLength]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return os.NewFile(uintptr(fds[0]), "device"), nil
		}
	}
	return nil, errors.New("the node's network device did not arrive: is the limit on open files (ulimit -n) reached?")
}

// SocketPair returns a connected stream, with its far end as a file to give away.
// Each end's buffers get as close to bufferBytes as they may, unless that is 0.
func SocketPair(bufferBytes int) (*net.UnixConn, *os.File, error) {
	// macOS has no SOCK_CLOEXEC.
	syscall.ForkLock.RLock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	if bufferBytes > 0 {
		// A full stream delays its writer but drops nothing, so any size will do.
		_, _ = setBuffers(fds[0], bufferBytes), setBuffers(fds[1], bufferBytes)
	}
	far := os.NewFile(uintptr(fds[1]), "socket")
	near, err := UnixConn(os.NewFile(uintptr(fds[0]), "socket"))
	if err != nil {
		far.Close()
		return nil, nil, err
	}
	return near, far, nil
}

// UnixConn consumes the file.
func UnixConn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.Join(fmt.Errorf("%s is not a Unix socket", file.Name()), conn.Close())
	}
	return socket, nil
}

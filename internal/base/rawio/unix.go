package rawio

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/base/sockopt"
)

// SendDevice passes a descriptor, as one byte of the stream. On macOS, keep a socket
// open until it has arrived: the system may destroy one that only a message holds.
func SendDevice(c *net.UnixConn, f *os.File) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	return sockopt.Control(raw, func(fd int) error {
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
		_, _ = sockopt.SetBuffers(fds[0], bufferBytes), sockopt.SetBuffers(fds[1], bufferBytes)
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

package attach

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// setTCPOptions returns what the socket then reports, which here is nothing.
func setTCPOptions(fd int, o TCPOptions) (got TCPOptions, err error) {
	if o.Congestion != "" || o.RTOMin != 0 {
		return got, errors.New("tcp-congestion and tcp-rto-min cannot be set on the sockets of macOS")
	}
	if o.GiveUpAfter != 0 {
		err = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_RXT_CONNDROPTIME, int(math.Ceil(o.GiveUpAfter.Seconds())))
	}
	return got, os.NewSyscallError("setting TCP_RXT_CONNDROPTIME", err)
}

// setBuffers gets what it can: macOS refuses a size above kern.ipc.maxsockbuf.
func setBuffers(fd, bytes int) error {
	return halveUntilAccepted(bytes, func(bytes int) error {
		return errors.Join(
			unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, bytes),
			unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, bytes))
	})
}

func receiveBuffer(fd int) int {
	bytes, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF)
	return bytes
}

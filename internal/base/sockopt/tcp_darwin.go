package sockopt

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// SetTCP returns what the socket then reports, which here is nothing.
func SetTCP(fd int, o TCP) (got TCP, err error) {
	if o.Congestion != "" || o.RTOMin != 0 {
		return got, errors.New("tcp-congestion and tcp-rto-min cannot be set on the sockets of macOS")
	}
	if o.GiveUpAfter != 0 {
		err = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_RXT_CONNDROPTIME, int(math.Ceil(o.GiveUpAfter.Seconds())))
	}
	return got, os.NewSyscallError("setting TCP_RXT_CONNDROPTIME", err)
}

// SetBuffers gets what it can: macOS refuses a size above kern.ipc.maxsockbuf.
func SetBuffers(fd, bytes int) error {
	return halveUntilAccepted(bytes, func(bytes int) error {
		return errors.Join(
			unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, bytes),
			unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, bytes))
	})
}

// ReceiveBuffer is the size that a socket really got.
func ReceiveBuffer(fd int) int {
	bytes, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF)
	return bytes
}

// CheckTCP refuses what SetTCP would.
func CheckTCP(o TCP) error {
	_, err := SetTCP(-1, TCP{Congestion: o.Congestion, RTOMin: o.RTOMin})
	return err
}

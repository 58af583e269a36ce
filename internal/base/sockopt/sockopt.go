// Package sockopt sets and reads the options of the operating system's sockets.
package sockopt

import (
	"errors"
	"syscall"
	"time"
)

// DefaultRTOFloor is the floor of the retransmission timeout in Linux and in gVisor.
const DefaultRTOFloor = 200 * time.Millisecond

// DefaultInitialWindow is the number of packets that TCP may send at first (RFC 6928).
const DefaultInitialWindow = 10

// TCP holds the options of a TCP socket. Zero leaves the system's default.
type TCP struct {
	Congestion          string
	RTOMin, GiveUpAfter time.Duration
}

// halveUntilAccepted serves macOS, and stands here so that any system can test it.
func halveUntilAccepted(bytes int, set func(bytes int) error) error {
	for {
		err := set(bytes)
		if bytes /= 2; !errors.Is(err, syscall.ENOBUFS) || bytes == 0 {
			return err
		}
	}
}

// Control calls use with a socket's descriptor.
func Control(socket syscall.RawConn, use func(fd int) error) error {
	var useErr error
	err := socket.Control(func(fd uintptr) { useErr = use(int(fd)) })
	return errors.Join(err, useErr)
}

package stack

import (
	"errors"
	"fmt"
	"sync"
	"syscall"

	"gvisor.dev/gvisor/pkg/tcpip"
)

// stackError makes an error of gVisor's own kind, which is not one.
func stackError(doing string, err tcpip.Error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, errors.New(err.String()))
}

// errnos are found by their text, which is all that gVisor's sockets keep of an error.
var errnos = sync.OnceValue(func() map[string]syscall.Errno {
	return map[string]syscall.Errno{
		new(tcpip.ErrConnectionRefused).String():  syscall.ECONNREFUSED,
		new(tcpip.ErrConnectionReset).String():    syscall.ECONNRESET,
		new(tcpip.ErrConnectionAborted).String():  syscall.ECONNABORTED,
		new(tcpip.ErrClosedForSend).String():      syscall.EPIPE,
		new(tcpip.ErrNotConnected).String():       syscall.ENOTCONN,
		new(tcpip.ErrPortInUse).String():          syscall.EADDRINUSE,
		new(tcpip.ErrNoPortAvailable).String():    syscall.EADDRNOTAVAIL,
		new(tcpip.ErrMessageTooLong).String():     syscall.EMSGSIZE,
		new(tcpip.ErrHostUnreachable).String():    syscall.ENETUNREACH,
		new(tcpip.ErrNetworkUnreachable).String(): syscall.ENETUNREACH,
		new(tcpip.ErrTimeout).String():            syscall.ETIMEDOUT,
		// Only a flow that gives up aborts the socket of a live node.
		new(tcpip.ErrAborted).String(): syscall.ETIMEDOUT,
	}
})

// Errno is what the system's stack gives where one of gVisor's sockets gave err, or else 0.
func Errno(err error) syscall.Errno {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return errnos()[err.Error()]
}

// Package rawio reads and writes a few bytes without waking Go's monitor thread.
//
// An idle process's first ordinary system call wakes that thread, which then
// polls for a while. That costs a lone message more than its own handling, and
// sixty nodes' monitors take a tenth of two cores. But the monitor also keeps
// a busy process fair to all its sockets, so large transfers do wake it.
package rawio

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// large is the size of a transfer that shows a process to be busy.
const large = 1 << 10

// A Conn may have one reader and one writer at a time.
type Conn struct {
	net.Conn
	// raw is nil on a stack that has no descriptors.
	raw           syscall.RawConn
	input, output transfer
}

// A transfer holds a system call's arguments and results, so that no closure is made for each.
type transfer struct {
	attempt func(fd uintptr) bool
	data    []byte
	count   int
	err     error
}

// Wrap takes any connection.
func Wrap(conn net.Conn) *Conn {
	c := &Conn{Conn: conn}
	if kernel, ok := conn.(syscall.Conn); ok {
		c.raw, _ = kernel.SyscallConn()
	}
	in, out := &c.input, &c.output
	in.attempt = func(fd uintptr) bool {
		in.count, in.err = read(fd, in.data)
		return !errors.Is(in.err, syscall.EAGAIN)
	}
	out.attempt = func(fd uintptr) bool {
		if len(out.data) < large {
			out.count, _ = write(fd, out.data)
		} else {
			out.count, _ = syscall.Write(int(fd), out.data)
		}
		return true
	}
	return c
}

func (c *Conn) Read(into []byte) (n int, err error) {
	in := &c.input
	if c.raw == nil || in.count >= large || len(into) == 0 {
		in.count, err = c.Conn.Read(into)
		return in.count, err
	}
	in.data = into
	err = c.raw.Read(in.attempt)
	in.data = nil
	switch {
	case err != nil:
		return 0, err
	case in.err != nil:
		return 0, os.NewSyscallError("read", in.err)
	case in.count == 0:
		return 0, io.EOF
	}
	return in.count, nil
}

// Read reads from a descriptor that never blocks. lastSize is what the previous read gave.
func Read(fd uintptr, into []byte, lastSize int) (int, error) {
	if lastSize >= large {
		return syscall.Read(int(fd), into)
	}
	return read(fd, into)
}

// Offer writes what it can without blocking. Errors are left to Write.
func (c *Conn) Offer(p []byte) (taken int) {
	if c.raw == nil || len(p) == 0 {
		return 0
	}
	out := &c.output
	out.data, out.count = p, 0
	_ = c.raw.Write(out.attempt)
	out.data = nil
	return max(out.count, 0)
}

package machine

import (
	"io"
	"net"
	"os"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/rawio"
)

// HostPipes are those of the host. A command's end is an [*os.File].
type HostPipes struct{}

// Output implements [Pipes].
func (HostPipes) Output() (Source, File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	// Otherwise no other user could open /dev/stdout. Only Linux has that limit, or the means to lift it.
	_ = writer.Chmod(0o666)
	return HostSource(reader), writer, nil
}

// Input implements [Pipes].
func (HostPipes) Input() (io.WriteCloser, File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	return hostInput{rawio.Wrap(pipeEnd{writer})}, reader, nil
}

// HostSource reads a pipe of the host that is already open.
func HostSource(file *os.File) Source {
	raw, _ := file.SyscallConn() // Only a nil file fails.
	return &hostSource{Closer: file, raw: raw}
}

type hostSource struct {
	io.Closer
	raw      syscall.RawConn
	lastSize int
}

func (s *hostSource) ReadNow(into []byte) (size int, err error) {
	// A closed pipe has nothing more.
	_ = s.raw.Control(func(fd uintptr) { size, err = rawio.Read(fd, into, s.lastSize) })
	s.lastSize = size
	return size, err
}

func (s *hostSource) Await(attempt func() bool) error {
	return s.raw.Read(func(uintptr) bool { return attempt() })
}

// A pipeEnd lets package rawio, which takes connections, work on a pipe.
type pipeEnd struct{ *os.File }

func (pipeEnd) LocalAddr() net.Addr  { return nil }
func (pipeEnd) RemoteAddr() net.Addr { return nil }

type hostInput struct{ *rawio.Conn }

func (in hostInput) Write(text []byte) (int, error) {
	taken := in.Offer(text)
	if taken == len(text) {
		return taken, nil
	}
	rest, err := in.Conn.Write(text[taken:])
	return taken + rest, err
}

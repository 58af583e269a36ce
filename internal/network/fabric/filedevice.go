package fabric

import (
	"encoding/binary"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/stack"
)

const (
	// framesPerTurn keeps one busy node from starving the others.
	framesPerTurn = 16
	// maxUnwritten bounds what waits for a node that does not read its stream.
	// Any more is dropped, and counted as the host's doing.
	maxUnwritten = 64 << 20
)

// FileDevice takes over a file that [stack.Join] returned.
func FileDevice(b backend.Backend, file *os.File) Device {
	if b.HasLinuxStack() {
		return &tunDevice{descriptor{file: file}}
	}
	return &streamDevice{descriptor: descriptor{file: file}}
}

type descriptor struct {
	file *os.File
	// fd is a copy of the file's, which Go's poller does not watch.
	fd      int
	closeFD func()
}

func (d *descriptor) open(node int, poller poller) (err error) {
	defer d.file.Close()
	if d.fd, err = unix.FcntlInt(d.file.Fd(), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return err
	}
	if err = unix.SetNonblock(d.fd, true); err == nil {
		d.closeFD, err = poller.watch(d.fd, node)
	}
	if err != nil {
		d.closeFD = nil
		unix.Close(d.fd)
	}
	return err
}

func (d *descriptor) close() {
	if d.file.Close(); d.closeFD != nil {
		d.closeFD()
	}
}

// readFailed detaches a node that has gone, and says whether to try again.
func (f *Fabric) readFailed(p *port, err error) bool {
	if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
		f.detach(p.node)
	}
	return errors.Is(err, unix.EINTR)
}

// A tunDevice reads and writes one frame at a time.
type tunDevice struct{ descriptor }

func (d *tunDevice) read(f *Fabric, from *port) bool {
	for range framesPerTurn {
		n, err := unix.Read(d.fd, f.scratch)
		if n <= 0 {
			return f.readFailed(from, err)
		}
		f.admit(from, f.scratch[:n], f.now())
		f.release()
	}
	return true
}

func (d *tunDevice) write(fr frame) bool {
	_, err := unix.Write(d.fd, fr)
	return err == nil
}

func (*tunDevice) flush() bool { return true }

// A streamDevice carries packets that each follow their length.
type streamDevice struct {
	descriptor
	// partial is the start of a packet, and unwritten[written:] the output.
	partial, unwritten []byte
	written            int
}

func (d *streamDevice) read(f *Fabric, from *port) bool {
	// The margin lets each packet's frame header overwrite what precedes it.
	const margin = frameHeader - stack.LengthPrefix
	end := margin + copy(f.scratch[margin:], d.partial)
	n, err := unix.Read(d.fd, f.scratch[end:])
	if n <= 0 {
		return f.readFailed(from, err)
	}
	end += n
	now, rest := f.now(), f.scratch[:end]
	for len(rest) >= frameHeader {
		size := frameHeader + int(binary.BigEndian.Uint16(rest[margin:]))
		if len(rest) < size {
			break
		}
		clear(rest[:frameHeader])
		f.admit(from, rest[:size], now)
		rest = rest[size-margin:]
	}
	d.partial = append(d.partial[:0], rest[margin:]...)
	f.release()
	if end < len(f.scratch) {
		// The stream was dry, so what comes next has not waited.
		from.readableSince = f.now()
	}
	return true
}

func (d *streamDevice) write(fr frame) bool {
	if len(d.unwritten)-d.written > maxUnwritten {
		return false
	}
	d.unwritten = append(binary.BigEndian.AppendUint16(d.unwritten, uint16(len(fr.ip()))), fr.ip()...)
	return true
}

func (d *streamDevice) flush() bool {
	n, err := unix.Write(d.fd, d.unwritten[d.written:])
	if err != nil && !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOBUFS) {
		// The node has gone. Reading takes its last packets, then detaches it.
		n = len(d.unwritten) - d.written
	}
	if d.written += max(n, 0); d.written >= len(d.unwritten)/2 {
		d.unwritten, d.written = append(d.unwritten[:0], d.unwritten[d.written:]...), 0
	}
	return len(d.unwritten) == 0
}

package fabric

import (
	"encoding/binary"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/attach"
)

const (
	// framesPerTurn keeps one busy node from starving the others.
	framesPerTurn = 16
	// maxUnwritten bounds what waits for a node that does not read its stream.
	// Any more is dropped, and counted as the host's doing.
	maxUnwritten = 64 << 20
)

// A port is the fabric's end of a node's device; see [attach.Join].
type port struct {
	node, fd int
	close    func()
	detached bool
	// readable holds from the poller's word until the device has been read dry.
	readable      bool
	readableSince time.Duration
	// run is empty outside [Fabric.release].
	run run

	// A stream has the start of a packet in partial, and output in
	// unwritten[written:].
	partial, unwritten []byte
	written            int
}

// newPort works on a copy of the descriptor, which Go's poller does not watch.
func newPort(node int, device *os.File, poller poller) (*port, error) {
	fd, err := unix.FcntlInt(device.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	p := &port{node: node, fd: fd}
	if err = unix.SetNonblock(fd, true); err == nil {
		p.close, err = poller.watch(fd, node)
	}
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	return p, nil
}

// read gives a port its turn, and says whether it may have more.
func (f *Fabric) read(p *port) bool {
	if f.config.Backend == attach.Userspace {
		return f.readStream(p)
	}
	for range framesPerTurn {
		n, err := unix.Read(p.fd, f.scratch)
		if n <= 0 {
			return f.readFailed(p, err)
		}
		f.admit(p, f.scratch[:n], f.now())
		f.release()
	}
	return true
}

// readFailed detaches a node that has gone, and says whether to try again.
func (f *Fabric) readFailed(p *port, err error) bool {
	if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
		f.detach(p.node)
	}
	return errors.Is(err, unix.EINTR)
}

func (f *Fabric) readStream(p *port) bool {
	// The margin lets each packet's frame header overwrite what precedes it.
	const margin = frameHeader - attach.LengthPrefix
	end := margin + copy(f.scratch[margin:], p.partial)
	n, err := unix.Read(p.fd, f.scratch[end:])
	if n <= 0 {
		return f.readFailed(p, err)
	}
	end += n
	now, rest := f.now(), f.scratch[:end]
	for len(rest) >= frameHeader {
		size := frameHeader + int(binary.BigEndian.Uint16(rest[margin:]))
		if len(rest) < size {
			break
		}
		clear(rest[:frameHeader])
		f.admit(p, rest[:size], now)
		rest = rest[size-margin:]
	}
	p.partial = append(p.partial[:0], rest[margin:]...)
	f.release()
	if end < len(f.scratch) {
		// The stream was dry, so what comes next has not waited.
		p.readableSince = f.now()
	}
	return true
}

// write hands a frame to a node, and says whether there was room for it.
func (f *Fabric) write(p *port, fr frame) bool {
	if f.config.Backend == attach.Kernel {
		_, err := unix.Write(p.fd, fr)
		return err == nil
	}
	if len(p.unwritten)-p.written > maxUnwritten {
		return false
	}
	if len(p.unwritten) == 0 {
		f.unflushed = append(f.unflushed, p)
	}
	p.unwritten = append(binary.BigEndian.AppendUint16(p.unwritten, uint16(len(fr.ip()))), fr.ip()...)
	return true
}

// flush writes as much of each stream's output as it will take.
func (f *Fabric) flush() {
	remaining := f.unflushed[:0]
	for _, p := range f.unflushed {
		if p.detached {
			continue
		}
		n, err := unix.Write(p.fd, p.unwritten[p.written:])
		if err != nil && !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOBUFS) {
			// The node has gone. Reading takes its last packets, then detaches it.
			n = len(p.unwritten) - p.written
		}
		if p.written += max(n, 0); p.written >= len(p.unwritten)/2 {
			p.unwritten, p.written = append(p.unwritten[:0], p.unwritten[p.written:]...), 0
		}
		if len(p.unwritten) > 0 {
			remaining = append(remaining, p)
		}
	}
	f.unflushed = remaining
}

//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/context"
	"gvisor.dev/gvisor/pkg/errors/linuxerr"
	"gvisor.dev/gvisor/pkg/sentry/vfs"
	"gvisor.dev/gvisor/pkg/usermem"
	"gvisor.dev/gvisor/pkg/waiter"

	"github.com/lossybench/lossybench/internal/base/machine"
)

// A pipeEnd belongs to one of the kernel's own pipes. A wait for a pipe of the host would stop the clock.
type pipeEnd struct {
	file   *vfs.FileDescription
	ctx    context.Context
	closed chan struct{}
	close  sync.Once
}

// Output implements [machine.Pipes].
func (m *Machine) Output() (machine.Source, machine.File, error) { return m.newPipe() }

// Input implements [machine.Pipes].
func (m *Machine) Input() (io.WriteCloser, machine.File, error) {
	reader, writer, err := m.newPipe()
	return writer, reader, err
}

// Events implements [machine.Machine]. As a writer too, the node sees no end when a program closes the pipe.
func (m *Machine) Events() (machine.Source, error) { return m.openPipe(m.config.Events, linux.O_RDWR) }

// newPipe goes by way of a name, since only root could open gVisor's other pipes again as /dev/stdout.
func (m *Machine) newPipe() (reader, writer *pipeEnd, err error) {
	t, name := &m.files, fmt.Sprint("/dev/pipe-", m.kernel.UniqueID())
	if err := t.makePipe(name); err != nil {
		return nil, nil, err
	}
	// Either end alone would wait for the other.
	both, err := m.openPipe(name, linux.O_RDWR)
	if err != nil {
		return nil, nil, err
	}
	defer both.Close()
	if reader, err = m.openPipe(name, linux.O_RDONLY); err != nil {
		return nil, nil, err
	}
	writer, err = m.openPipe(name, linux.O_WRONLY)
	return reader, writer, errors.Join(err, t.UnlinkAt(t.ctx, t.admin, t.entry(name)))
}

func (m *Machine) openPipe(name string, flags uint32) (*pipeEnd, error) {
	file, err := m.files.open(name, flags)
	return &pipeEnd{file: file, ctx: m.files.ctx, closed: make(chan struct{})}, err
}

func (p *pipeEnd) ReadNow(into []byte) (int, error) {
	if !p.file.TryIncRef() {
		return 0, nil
	}
	defer p.file.DecRef(p.ctx)
	size, err := p.file.Read(p.ctx, usermem.BytesIOSequence(into), vfs.ReadOptions{})
	if errors.Is(err, linuxerr.ErrWouldBlock) {
		err = syscall.EAGAIN
	}
	return int(size), err
}

func (p *pipeEnd) Await(attempt func() bool) error { return p.await(waiter.ReadableEvents, attempt) }

func (p *pipeEnd) await(events waiter.EventMask, attempt func() bool) error {
	entry, changed := waiter.NewChannelEntry(events | waiter.EventHUp | waiter.EventErr)
	if err := p.file.EventRegister(&entry); err != nil {
		return err
	}
	defer p.file.EventUnregister(&entry)
	for !attempt() {
		select {
		case <-changed:
		case <-p.closed:
			return os.ErrClosed
		}
	}
	return nil
}

func (p *pipeEnd) Write(text []byte) (written int, err error) {
	if !p.file.TryIncRef() {
		return 0, os.ErrClosed
	}
	defer p.file.DecRef(p.ctx)
	attempt := func() bool {
		var size int64
		size, err = p.file.Write(p.ctx, usermem.BytesIOSequence(text[written:]), vfs.WriteOptions{})
		written += int(size)
		return !errors.Is(err, linuxerr.ErrWouldBlock)
	}
	if attempt() {
		return written, err
	}
	if closed := p.await(waiter.WritableEvents, attempt); closed != nil {
		return written, closed
	}
	return written, err
}

func (p *pipeEnd) Close() error {
	p.close.Do(func() {
		close(p.closed)
		p.file.DecRef(p.ctx)
	})
	return nil
}

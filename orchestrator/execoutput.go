package orchestrator

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/node"
)

// longestExecLine is where a longer line is broken.
const longestExecLine = 64 << 10

// execOutput merges the nodes' output, whole lines at a time.
type execOutput struct {
	copying sync.WaitGroup

	mu      sync.Mutex
	pipes   []*os.File
	failure error
}

// pipe returns a file whose lines go to out, with the node before each.
func (o *execOutput) pipe(id node.ID, out io.Writer) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pipes = append(o.pipes, reader)
	o.copying.Go(func() {
		defer reader.Close()
		lines := bufio.NewReaderSize(drainedPipe{reader}, longestExecLine)
		for {
			line, err := lines.ReadSlice('\n')
			if len(line) > 0 {
				o.mu.Lock()
				_, failed := fmt.Fprintf(out, "[%d] %s\n", id, bytes.TrimSuffix(line, []byte("\n")))
				o.failure = cmp.Or(o.failure, failed)
				o.mu.Unlock()
			}
			if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				return
			}
		}
	})
	return writer, nil
}

func (o *execOutput) betweenLines(do func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	do()
}

// wait copies what the pipes hold, but waits for no more: a process that got
// away from its supervisor could keep one open for ever.
func (o *execOutput) wait() {
	for _, pipe := range o.pipes {
		_ = pipe.SetReadDeadline(time.Now()) // It may have been closed already.
	}
	o.copying.Wait()
}

// A drainedPipe reads on past its deadline, for as long as it need not wait.
type drainedPipe struct{ file *os.File }

func (p drainedPipe) Read(buffer []byte) (int, error) {
	n, err := p.file.Read(buffer)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	raw, _ := p.file.SyscallConn() // Only a nil file fails.
	if err := raw.Control(func(fd uintptr) { n, _ = unix.Read(int(fd), buffer) }); err != nil || n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}

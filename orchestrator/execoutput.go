package orchestrator

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/orchestrator/internal/lines"
)

// execOutput merges the nodes' output, whole lines at a time.
type execOutput struct {
	stdout, stderr io.Writer

	mu      sync.Mutex
	pipes   []*lines.Pipe
	failure error
}

// open returns the files of one node.
func (o *execOutput) open(id node.ID, pipes machine.Pipes) (stdout, stderr machine.File, err error) {
	if stdout, err = o.pipe(id, pipes, o.stdout); err == nil {
		stderr, err = o.pipe(id, pipes, o.stderr)
	}
	return stdout, stderr, err
}

// pipe returns a file whose lines go to out, with the node before each.
func (o *execOutput) pipe(id node.ID, pipes machine.Pipes, out io.Writer) (machine.File, error) {
	pipe, writer, err := lines.Open(pipes, lines.Reader{Longest: lines.Usual, Take: func(line []byte) {
		o.betweenLines(func() {
			_, err := fmt.Fprintf(out, "[%d] %s\n", id, line)
			o.failure = cmp.Or(o.failure, err)
		})
	}})
	if err == nil {
		o.betweenLines(func() { o.pipes = append(o.pipes, pipe) })
	}
	return writer, err
}

func (o *execOutput) betweenLines(do func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	do()
}

// close copies what the pipes still hold.
func (o *execOutput) close() (err error) {
	for _, pipe := range o.pipes {
		err = errors.Join(err, pipe.Close())
	}
	return errors.Join(o.failure, err)
}

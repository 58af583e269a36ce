package launch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/orchestrator/internal/lines"
)

const logTailBytes = 64 << 10

// Logs say where the nodes' output goes.
type Logs struct {
	// Dir gets a log for each node, which is appended to.
	Dir string
	// Output, if set, gives a node its files in place of a log. The launcher closes them.
	Output func(node.ID, machine.Pipes) (stdout, stderr machine.File, err error)
}

func (l Logs) open(id int, pipes machine.Pipes) (log nodeLog, stdout, stderr machine.File, err error) {
	if l.Output != nil {
		stdout, stderr, err = l.Output(node.ID(id), pipes)
		return nodeLog{node: id}, stdout, stderr, err
	}
	log, stdout, err = openLog(l.Dir, id)
	return log, stdout, stdout, err
}

// A nodeLog is the part of a node's log file that one incarnation writes.
type nodeLog struct {
	node  int
	path  string
	start int64
}

func openLog(folder string, node int) (nodeLog, *os.File, error) {
	l := nodeLog{node: node, path: filepath.Join(folder, fmt.Sprintf("node-%d.log", node))}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return l, nil, err
	}
	if l.start, err = file.Seek(0, io.SeekEnd); err != nil {
		return l, nil, errors.Join(err, file.Close())
	}
	return l, file, nil
}

func (l nodeLog) death(exit error) error {
	if l.path == "" {
		return fmt.Errorf("node %d died (%w)", l.node, exit)
	}
	if tail := l.tail(); tail != "" {
		return fmt.Errorf("node %d died (%w); its log %s ends:\n%s", l.node, exit, l.path, tail)
	}
	return fmt.Errorf("node %d died (%w), and logged nothing", l.node, exit)
}

// tail returns the last lines that the process wrote and, since a stack
// trace pushes it out of those, the line that began a panic.
func (l nodeLog) tail() string {
	log, err := os.Open(l.path)
	if err != nil {
		return err.Error()
	}
	defer log.Close()
	end, _ := log.Seek(0, io.SeekEnd)
	text, _ := io.ReadAll(io.NewSectionReader(log, max(l.start, end-logTailBytes), logTailBytes))
	all := strings.Split(string(bytes.TrimSpace(text)), "\n")
	cut := max(len(all)-lines.TailLines, 0)
	skipped, tail := all[:cut], all[cut:]
	if i := slices.IndexFunc(skipped, beginsPanic); i >= 0 {
		tail = append([]string{skipped[i], "..."}, tail...)
	}
	return strings.Join(tail, "\n")
}

func beginsPanic(line string) bool {
	return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
}

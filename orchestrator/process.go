package orchestrator

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lossybench/lossybench/internal/attach"
	"github.com/lossybench/lossybench/internal/control"
	"github.com/lossybench/lossybench/node"
)

const (
	// sendPatience bounds a write to a node that has stopped reading.
	sendPatience = 5 * time.Second
	logTailLines = 12
	logTailBytes = 64 << 10
)

// A process is one incarnation of a node.
type process struct {
	id          node.ID
	incarnation int
	command     *exec.Cmd
	conn        *control.Conn
	logPath     string
	logStart    int64

	// owes is the number of commands that it has not answered.
	owes      int
	startedAt time.Duration
	estimates []control.Estimate
	paused    bool
	// killed says that its death was ordered.
	killed bool
	exited bool
	counts control.Counts
	// cpu holds its totals at the start and at the end of the judged span.
	cpu [2]*cpuTimes
	// waited is its total wait for a core at the last sample.
	waited time.Duration
}

func (p *process) openLog(folder string) (*os.File, error) {
	p.logPath = filepath.Join(folder, fmt.Sprintf("node-%d.log", p.id))
	log, err := os.OpenFile(p.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	if p.logStart, err = log.Seek(0, io.SeekEnd); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return log, nil
}

// send ends a node that takes no more, so that the failure comes to the
// cluster as its death, like any other.
func (p *process) send(frame control.Frame) {
	p.conn.Queue(frame)
	if errors.Join(p.conn.Socket.SetWriteDeadline(time.Now().Add(sendPatience)), p.conn.Flush()) != nil {
		p.signal(syscall.SIGKILL)
	}
}

func (p *process) ask(frame control.Frame) {
	p.owes++
	p.send(frame)
}

// signal ignores the one error there is: that the process has already gone.
func (p *process) signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

func (p *process) stop(gently bool) {
	if gently && p.owes == 0 && !p.paused && p.conn.Socket.CloseWrite() == nil {
		return
	}
	p.signal(syscall.SIGKILL)
}

// watch hands a node's device to the fabric and its frames to the cluster,
// and at last reaps it.
func (c *Cluster) watch(p *process) {
	device, err := attach.ReceiveDevice(p.conn.Socket)
	if err == nil {
		err = c.fabric.Attach(int(p.id), device)
	}
	for err == nil {
		var frame control.Frame
		if frame, err = p.conn.Read(); err == nil {
			c.post(event{process: p, frame: frame})
		}
	}
	p.signal(syscall.SIGKILL)
	exit := cmp.Or(p.command.Wait(), errors.New("exit status 0"))
	p.conn.Socket.Close()
	if !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
		exit = fmt.Errorf("%w; %w", err, exit)
	}
	c.post(event{process: p, exit: exit})
}

func (p *process) death(exit error) error {
	if tail := p.logTail(); tail != "" {
		return fmt.Errorf("node %d died (%w); its log %s ends:\n%s", p.id, exit, p.logPath, tail)
	}
	return fmt.Errorf("node %d died (%w), and logged nothing", p.id, exit)
}

// logTail returns the last lines that the process wrote and, since a stack
// trace pushes it out of those, the line that began a panic.
func (p *process) logTail() string {
	log, err := os.Open(p.logPath)
	if err != nil {
		return err.Error()
	}
	defer log.Close()
	end, _ := log.Seek(0, io.SeekEnd)
	text, _ := io.ReadAll(io.NewSectionReader(log, max(p.logStart, end-logTailBytes), logTailBytes))
	lines := strings.Split(string(bytes.TrimSpace(text)), "\n")
	skipped, tail := lines[:max(len(lines)-logTailLines, 0)], lines[max(len(lines)-logTailLines, 0):]
	if i := slices.IndexFunc(skipped, beginsPanic); i >= 0 {
		tail = append([]string{skipped[i], "..."}, tail...)
	}
	return strings.Join(tail, "\n")
}

func beginsPanic(line string) bool {
	return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
}

package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/base/selfexec"
	"github.com/lossybench/lossybench/internal/engine/trial"
)

// crashBytes is as much of a crash report as a trial's error keeps.
const crashBytes = 4 << 10

// outputGrace is how long a worker's output is read after its end, should a child hold the pipe.
const outputGrace = 5 * time.Second

// Died starts the error of a trial whose worker has died.
const Died = "the worker died"

// A Pool starts a worker for each job that runs at once, and keeps it for the next.
type Pool struct {
	log outputLog

	mu   sync.Mutex
	idle []*process
}

// NewPool returns a pool that adds what its workers print to a file, unless that is unnamed.
func NewPool(logFile string) *Pool { return &Pool{log: outputLog{path: logFile}} }

type process struct {
	command *exec.Cmd
	socket  *net.UnixConn
	replies *json.Decoder
	// crash receives the start of the crash report, if any, when the worker ends.
	crash chan []byte
	fatal *fatalLine
}

// Run runs one job. Several goroutines may call it at once. A worker's death is
// the trial's failure; an error is the host's, or the end of ctx.
func (p *Pool) Run(ctx context.Context, job Job, progress func(Progress)) (trial.Report, error) {
	last, err := p.exchange(ctx, job, func(r reply) { progress(*r.Progress) })
	return trial.Report{Result: last.Trial.Result, Trace: last.Trace}, err
}

// exchange returns a job's last reply.
func (p *Pool) exchange(ctx context.Context, job Job, news func(reply)) (reply, error) {
	w, err := p.take(job.StartsProcesses)
	if err != nil {
		return reply{}, fmt.Errorf("starting a worker: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = w.command.Process.Kill() })()
	var r reply
	for err = json.NewEncoder(w.socket).Encode(job); err == nil; news(r) {
		r = reply{}
		if err = w.replies.Decode(&r); err != nil || r.Progress == nil && r.ExecNews == nil {
			break
		}
	}
	switch {
	case err != nil:
		r.Trial = failed(fmt.Errorf("%s (%w)", Died, w.end()))
	case r.Last || job.StartsProcesses || ctx.Err() != nil:
		_ = w.end()
	default:
		p.keep(w)
	}
	return r, cmp.Or(ctx.Err(), p.log.err())
}

// Prepare waits until a worker is ready, so that the time of the next job leaves out its start.
func (p *Pool) Prepare() error {
	_, err := p.Run(context.Background(), Job{Kind: Ideal}, nil) // It names no workload, and so fails at once.
	return err
}

func (p *Pool) keep(w *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, w)
}

func (p *Pool) take(fresh bool) (*process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 && !fresh {
		w := p.idle[last]
		p.idle = p.idle[:last]
		return w, nil
	}
	return p.start()
}

func (p *Pool) start() (*process, error) {
	if !initialised {
		return nil, errors.New("call bench.Init first in main or TestMain: workers are this program run again")
	}
	ours, theirs, err := rawio.SocketPair(0)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	crash, crashed, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	defer crashed.Close()
	fatal := &fatalLine{}
	output := io.MultiWriter(&p.log, fatal)
	w := &process{fatal: fatal, socket: ours, replies: json.NewDecoder(ours), crash: make(chan []byte, 1), command: &exec.Cmd{
		Args:   []string{os.Args[0], "worker"},
		Env:    workerEnvironment(),
		Stdout: output, Stderr: output, WaitDelay: outputGrace, ExtraFiles: []*os.File{theirs, crashed},
		// Its own group keeps Ctrl-C from a worker.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}}
	if err := selfexec.Start(w.command); err != nil {
		return nil, errors.Join(err, ours.Close(), crash.Close())
	}
	go func() {
		defer crash.Close()
		report, _ := io.ReadAll(io.LimitReader(crash, crashBytes))
		w.crash <- report
	}()
	return w, nil
}

// end returns how the worker died.
func (w *process) end() error {
	w.socket.Close()
	_ = w.command.Process.Kill() // It may have ended already.
	exit := cmp.Or(w.command.Wait(), errors.New("exit status 0"))
	report := <-w.crash
	if len(report) > 0 {
		return fmt.Errorf("%w: %s", exit, strings.TrimSpace(fmt.Sprintf("%s\n%s", w.fatal, report)))
	}
	if w.command.ProcessState.Exited() {
		return fmt.Errorf("%w: a protocol or checker must not call os.Exit or log.Fatal", exit)
	}
	return exit
}

// Close ends the workers. No job may be running. An error says that their log is cut.
func (p *Pool) Close() error {
	for _, w := range p.idle {
		_ = w.end()
	}
	p.idle = nil
	return p.log.err()
}

package worker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/base/selfexec"
	"github.com/lossybench/lossybench/internal/engine/trial"
)

// crashBytes is as much of a crash report as a trial's error keeps.
const crashBytes = 4 << 10

// A Pool starts a worker for each job that runs at once, and keeps it for the next.
type Pool struct {
	// LogFile gets what workers print.
	LogFile string

	mu   sync.Mutex
	idle []*process
}

type process struct {
	command *exec.Cmd
	socket  *net.UnixConn
	replies *json.Decoder
	// crash receives the start of the crash report, if any, when the worker ends.
	crash chan []byte
}

// Run runs one job. Several goroutines may call it at once. A worker's death is
// the trial's failure; an error is the host's, or the end of ctx.
func (p *Pool) Run(ctx context.Context, job Job, progress func(Progress)) (trial.Report, error) {
	w, err := p.take()
	if err != nil {
		return trial.Report{}, fmt.Errorf("starting a worker: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = w.command.Process.Kill() })()
	var r reply
	for err = json.NewEncoder(w.socket).Encode(job); err == nil; progress(*r.Progress) {
		r = reply{}
		if err = w.replies.Decode(&r); err != nil || r.Progress == nil {
			break
		}
	}
	switch {
	case err != nil:
		r.Trial = failed(fmt.Errorf("the worker died (%w)", w.end()))
	case r.Last || ctx.Err() != nil:
		_ = w.end()
	default:
		p.mu.Lock()
		p.idle = append(p.idle, w)
		p.mu.Unlock()
	}
	return trial.Report{Result: r.Trial.Result, Trace: r.Trace}, ctx.Err()
}

func (p *Pool) take() (*process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		w := p.idle[last]
		p.idle = p.idle[:last]
		return w, nil
	}
	return p.start()
}

func (p *Pool) start() (*process, error) {
	if err := os.MkdirAll(filepath.Dir(p.LogFile), 0o777); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(p.LogFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	defer log.Close()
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
	w := &process{socket: ours, replies: json.NewDecoder(ours), crash: make(chan []byte, 1), command: &exec.Cmd{
		Args: []string{os.Args[0], "worker"},
		// One thread runs goroutines in an order that repeats.
		Env:    append(os.Environ(), variable+"=1", "GOMAXPROCS=1", "GODEBUG=memprofilerate=0,"+os.Getenv("GODEBUG")),
		Stdout: log, Stderr: log, ExtraFiles: []*os.File{theirs, crashed},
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
	if report := <-w.crash; len(report) > 0 {
		return fmt.Errorf("%w: %s", exit, bytes.TrimSpace(report))
	}
	return exit
}

// Close ends the workers. No job may be running.
func (p *Pool) Close() {
	for _, w := range p.idle {
		_ = w.end()
	}
	p.idle = nil
}

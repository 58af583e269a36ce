package worker

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/orchestrator"
)

// A stream is one of the outputs of [orchestrator.Exec].
type stream int

const (
	stdout stream = iota
	stderr
	capture
)

// An execJob is [orchestrator.Exec] in virtual time.
type execJob struct {
	Config   orchestrator.ExecConfig
	Captures bool
}

// execNews is a fault, or else some output.
type execNews struct {
	Fault  *reports.Fault `json:",omitempty"`
	Stream stream
	Bytes  []byte
}

// Exec is [orchestrator.Exec] in a worker, and so in virtual time.
func Exec(ctx context.Context, c orchestrator.ExecConfig) (orchestrator.ExecResult, error) {
	pool := NewPool("")
	defer pool.Close()
	job := Job{Kind: Virtual, StartsProcesses: true, Exec: &execJob{Config: c, Captures: c.Capture != nil}}
	job.Setup.Seed = c.Seed
	streams := map[stream]io.Writer{stdout: c.Stdout, stderr: c.Stderr, capture: c.Capture}
	var failure error
	last, err := pool.exchange(ctx, job, func(r reply) {
		switch {
		case r.ExecNews.Fault == nil:
			_, err := streams[r.ExecNews.Stream].Write(r.ExecNews.Bytes)
			failure = cmp.Or(failure, err)
		case c.OnFault != nil:
			c.OnFault(*r.ExecNews.Fault)
		}
	})
	if err == nil && last.Trial.Error != "" {
		err = errors.New(last.Trial.Error)
	}
	return last.ExecResult, errors.Join(err, failure)
}

func (s *server) exec(job execJob, dog *watchdog) (result reply) {
	tell := func(news execNews) {
		defer dog.excuse()() // Whoever reads the output may be slow.
		s.reply(reply{ExecNews: &news})
	}
	c := job.Config
	c.Boot, c.Stdout, c.Stderr = s.kernels.Boot, relay{stdout, tell}, relay{stderr, tell}
	c.OnFault = func(f reports.Fault) { tell(execNews{Fault: &f}) }
	if job.Captures {
		c.Capture = relay{capture, tell}
	}
	dog.enforce(programLimits(cmp.Or(c.Timeout, longestVirtualStall), c.Nodes, s.kernels.Busy))
	var err error
	if result.ExecResult, err = orchestrator.Exec(context.Background(), c); err != nil {
		result.Trial = failed(err)
	}
	return result
}

// A relay passes a stream to the pool.
type relay struct {
	stream stream
	tell   func(execNews)
}

func (r relay) Write(text []byte) (int, error) {
	r.tell(execNews{Stream: r.stream, Bytes: text})
	return len(text), nil
}

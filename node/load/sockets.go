package load

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

// A servingHost is the host that a workload gets once [Serve] has wrapped it.
type servingHost struct {
	node.Host
	system system
}

func (s system) run(ctx context.Context, host node.Host) error {
	return s.own.Run(ctx, servingHost{host, s})
}

// Handle says that a node with its own sockets is ready, and runs its clients until ctx ends. It calls
// handler for each request, on a new goroutine, with a context that ends after op-timeout. The
// handler's results are those of a [Reply].
//
// Every node must call it once. If the plan has spared nodes, only those serve and call it.
func Handle(ctx context.Context, host node.Host, handler func(context.Context, Request) (Value, error)) error {
	serving, wrapped := host.(servingHost)
	if !wrapped {
		return errors.New("load.Handle needs the host of a workload that was passed to load.Serve")
	}
	_, c, _ := serving.system.layout(host.Setup()) // The trial would not run after an error.
	if !c.Serves(host.Self()) {
		return errors.New("the plan has spared nodes, so only those may call load.Handle")
	}
	machine := serving.Host.(load.Machine)
	answers := make(chan load.Answer)
	answer := func(request Request) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("had a panic: %v\n%s", cause, debug.Stack())
			}
		}()
		limited, cancel := context.WithTimeout(ctx, c.OpTimeout)
		defer cancel()
		a := load.Answer{ID: request.MsgID, Delivered: machine.Clock().Now()}
		result, failure := handler(limited, request)
		a.Answered = machine.Clock().Now()
		if a.Body, err = serving.system.body(request, result, failure); err != nil {
			return err
		}
		select {
		case answers <- a:
		case <-ctx.Done():
		}
		return nil
	}
	send := func(op *model.Operation) {
		go func(request Request) {
			if err := answer(request); err != nil {
				host.Observe(load.TopicFailed, complaint(host.Self(), err))
			}
		}(op.Request)
	}
	return load.RunSite(c, machine, send, answers, ctx.Done())
}

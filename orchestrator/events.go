package orchestrator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/clock"
	"github.com/lossybench/lossybench/internal/control"
	"github.com/lossybench/lossybench/internal/fault"
	"github.com/lossybench/lossybench/node"
)

const (
	// queuedEvents bounds what nodes have said and the cluster has not heard.
	// Beyond it they wait, on their control sockets.
	queuedEvents = 1024
	// setupPatience is how long set-up goes on with no node answering.
	setupPatience = time.Minute
)

// An event is a frame from a node, or its exit.
type event struct {
	process *process
	frame   control.Frame
	exit    error
}

func (c *Cluster) post(e event) {
	select {
	case c.events <- e:
	case <-c.closing:
	}
}

// hear handles events until enough says so or the time comes, and then those
// that are already waiting. Its error is a node's death, or that of ctx.
func (c *Cluster) hear(ctx context.Context, until time.Duration, enough func() bool) error {
	if !enough() && until > clock.Now() {
		timer := time.NewTimer(until - clock.Now())
		defer timer.Stop()
		for waiting := true; waiting && !enough(); {
			select {
			case e := <-c.events:
				if err := c.handle(e); err != nil {
					return err
				}
			case <-timer.C:
				waiting = false
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	for range len(c.events) {
		if err := c.handle(<-c.events); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (c *Cluster) handle(e event) error {
	p := e.process
	switch {
	case e.exit != nil:
		p.owes, p.exited = 0, true
		if p.killed {
			return nil
		}
		c.nodes[p.id] = nil
		return p.death(e.exit)
	case e.frame.Type == control.TypeDone:
		done, err := control.Decode[control.Done](e.frame)
		p.owes--
		c.answers++
		p.startedAt, p.estimates = done.At, done.Estimates
		return err
	case c.trial == nil:
		return nil
	default:
		return c.trial.take(p, e.frame)
	}
}

// owing lists those of ids that have a command to answer.
func (c *Cluster) owing(ids []node.ID) []node.ID {
	return slices.DeleteFunc(slices.Clone(ids), func(id node.ID) bool { return c.nodes[id] == nil || c.nodes[id].owes == 0 })
}

// awaitUntil returns the nodes that have not answered by then.
func (c *Cluster) awaitUntil(ctx context.Context, ids []node.ID, until time.Duration) ([]node.ID, error) {
	rest := ids
	err := c.hear(ctx, until, func() bool {
		for len(rest) > 0 && (c.nodes[rest[0]] == nil || c.nodes[rest[0]].owes == 0) {
			rest = rest[1:]
		}
		return len(rest) == 0
	})
	return c.owing(rest), err
}

// await waits for a step of set-up, for as long as nodes keep finishing it.
func (c *Cluster) await(ctx context.Context, ids []node.ID, step string) error {
	for len(ids) > 0 {
		late, err := c.awaitUntil(ctx, ids, clock.Now()+c.patience())
		if err != nil {
			return err
		}
		if len(late) == len(ids) {
			return c.hung(late, step)
		}
		ids = late
	}
	return nil
}

// patience has room for the longest step, which is priming a link.
func (c *Cluster) patience() time.Duration { return setupPatience + 100*c.roundTrip() }

func (c *Cluster) hung(late []node.ID, step string) error {
	return fmt.Errorf("set-up hung: after %s, these nodes had yet to %s: %s", c.patience(), step, fault.FormatIDs(late))
}

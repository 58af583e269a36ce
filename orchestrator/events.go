package orchestrator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
)

const (
	// queuedEvents bounds what nodes have said and the cluster has not heard.
	// Beyond it they wait, on their control sockets.
	queuedEvents = 1024
	// setupTimeout is how long set-up goes on with no node answering.
	setupTimeout = time.Minute
)

// An event is a frame from a node, or its exit.
type event struct {
	member *member
	frame  control.Frame
	exit   error
}

func (c *Cluster) post(e event) {
	select {
	case c.events <- e:
	case <-c.closing:
	}
}

// processEvents handles events until enough says so or the time comes, and then those
// that are already waiting. Its error is a node's death, or that of ctx.
func (c *Cluster) processEvents(ctx context.Context, until time.Duration, enough func() bool) error {
	if !enough() && until > c.clock.Now() {
		timer := time.NewTimer(until - c.clock.Now())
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
	m := e.member
	switch {
	case e.exit != nil:
		m.pendingReplies, m.exited = 0, true
		if m.killed {
			return nil
		}
		c.nodes[m.id] = nil
		return e.exit
	case e.frame.Type == control.TypeDone:
		done, err := control.Decode[control.Done](e.frame)
		m.pendingReplies--
		m.startedAt, m.estimates = done.At, done.Estimates
		return err
	case c.trial == nil:
		return nil
	default:
		return c.trial.take(m, e.frame)
	}
}

// unanswered lists those of ids that have a command to answer.
func (c *Cluster) unanswered(ids []node.ID) []node.ID {
	return slices.DeleteFunc(slices.Clone(ids), func(id node.ID) bool { return c.nodes[id] == nil || c.nodes[id].pendingReplies == 0 })
}

// awaitUntil returns the nodes that have not answered by then.
func (c *Cluster) awaitUntil(ctx context.Context, ids []node.ID, until time.Duration) ([]node.ID, error) {
	rest := ids
	err := c.processEvents(ctx, until, func() bool {
		for len(rest) > 0 && (c.nodes[rest[0]] == nil || c.nodes[rest[0]].pendingReplies == 0) {
			rest = rest[1:]
		}
		return len(rest) == 0
	})
	return c.unanswered(rest), err
}

// await waits for a step of set-up, for as long as nodes keep finishing it.
func (c *Cluster) await(ctx context.Context, ids []node.ID, step string) error {
	for len(ids) > 0 {
		late, err := c.awaitUntil(ctx, ids, c.clock.Now()+c.stepTimeout())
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

// stepTimeout has room for the longest step, which is priming a link.
func (c *Cluster) stepTimeout() time.Duration { return setupTimeout + 100*c.roundTrip }

func (c *Cluster) hung(late []node.ID, step string) error {
	return fmt.Errorf("set-up hung: after %s, these nodes had yet to %s: %s", c.stepTimeout(), step, fault.FormatIDs(late))
}

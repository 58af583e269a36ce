package trial

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	// orderPeriod is the longest that an order waits for the loop.
	orderPeriod = 20 * time.Millisecond
	// holderPatience is how long an order waits for a node to take the role that it names.
	holderPatience = 10 * time.Second
)

// A Console lets people drive an endless trial, and tells them what happens in it. Any
// goroutine may give it orders, which the trial's loop carries out once the nodes are ready.
type Console struct {
	// Say gets one piece of news. It runs on the loop.
	Say func(string)

	backend backend.Backend
	orders  chan func(*loop) error
	news
	byHand
}

// NewConsole returns one for [Spec.Console].
func NewConsole(b backend.Backend, say func(string)) *Console {
	return &Console{Say: say, backend: b, orders: make(chan func(*loop) error), news: newNews()}
}

// A Refusal is an order that was wrong, and did nothing.
type Refusal struct{ Err error }

func (r Refusal) Error() string { return r.Err.Error() }
func (r Refusal) Unwrap() error { return r.Err }

func refusef(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

// order has the loop do some work. Any error but a refusal or a vacant role ends the trial.
func (c *Console) order(ctx context.Context, work func(*loop) error) error {
	result := make(chan error, 1)
	attempt := func(l *loop) error {
		err := work(l)
		result <- err
		if errors.As(err, new(Refusal)) || errors.Is(err, fault.ErrVacant) {
			return nil
		}
		return err
	}
	var giveUp time.Time
	for {
		var err error
		select {
		case c.orders <- attempt:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		select {
		case err = <-result:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if !errors.Is(err, fault.ErrVacant) {
			return err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(holderPatience)
		}
		if time.Now().After(giveUp) {
			return fmt.Errorf("%w, and none took it within %s", err, holderPatience)
		}
		time.Sleep(orderPeriod)
	}
}

// attend is the console's part in each turn of the loop.
func (c *Console) attend(l *loop) error {
	c.follow(l)
	if !c.open {
		return nil
	}
	select {
	case order := <-c.orders:
		return order(l)
	default:
		return nil
	}
}

// A ShellDriver is a [Driver] whose nodes can run a user's commands.
type ShellDriver interface {
	// OpenShell has a running node serve one session of package session on a socket.
	OpenShell(id node.ID, conn *os.File) error
}

// Shell gives a socket to a node, which serves one session on it. The target is an id, or a role with one node.
func (c *Console) Shell(ctx context.Context, target string, conn *os.File) error {
	return c.order(ctx, func(l *loop) error {
		id, err := l.findNode(strings.ToLower(target))
		driver, hasShells := l.driver.(ShellDriver)
		switch {
		case err != nil:
			return err
		case !hasShells:
			return refusef("these nodes have no shell")
		case !l.Alive(id):
			return refusef("node %d is dead: the fault 'restart %[1]d' starts it again", id)
		case l.Paused(id):
			return refusef("node %d is paused: the fault 'resume %[1]d' lets it go on", id)
		}
		if err := driver.OpenShell(id, conn); err != nil {
			return Refusal{err}
		}
		return nil
	})
}

func (c *loop) findNode(target string) (node.ID, error) {
	number, notNumber := strconv.Atoi(strings.TrimPrefix(target, "node-"))
	members := c.roles.Nodes(func(r role.Role) bool { return r.Name == target })
	holder := c.checkers.Holder(target)
	switch {
	case notNumber == nil && (number < 1 || number > c.spec.Plan.Processes):
		return 0, refusef("there is no node %d among %d", number, c.spec.Plan.Processes)
	case notNumber == nil:
		return node.ID(number), nil
	case len(members) == 1:
		return members[0], nil
	case len(members) > 1:
		return 0, refusef("the role %s has %s: name one of them", target, nodesText(members))
	case holder != 0:
		return holder, nil
	case slices.Contains(c.spec.Workload.Roles, target):
		return 0, fmt.Errorf("%s: %w", target, fault.ErrVacant)
	}
	return 0, Refusal{suggest.Unknown("node or role", target, c.spec.Workload.Roles)}
}

package byhand

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/pubsub"
)

var errEvicted = errors.New("this subscriber was evicted, and has missed whatever was published since: " +
	"it was silent for 2 s, or its output or its link held the group up for evict-after")

// Subscriber returns a client that prints each payload of some topics on a line.
// It ends after count lines, unless count is 0, and fails as soon as it may have missed one.
func Subscriber(topics []string, options pubsub.SubscribeOptions, count int) (Role, error) {
	options.StopOnMiss = true
	for _, name := range topics {
		if err := cmp.Or(client.CheckTopic(name), options.Check()); err != nil {
			return nil, err
		}
	}
	return connected(func(ctx context.Context, c *pubsub.Client, p Process) error {
		subscription, err := c.Subscribe(ctx, topics, options)
		if err != nil {
			return err
		}
		defer subscription.Abort() // unless it was closed, with all its lines printed
		return printLines(ctx, subscription, p, count)
	}), nil
}

// printLines writes out each batch before it asks for the next, and so confirms only what it has printed.
func printLines(ctx context.Context, subscription *pubsub.Subscription, p Process, count int) (missed error) {
	printed := 0
	out := bufio.NewWriterSize(p.Out, 64<<10)
	for {
		event, err := subscription.Next(ctx)
		switch {
		case errors.Is(err, pubsub.ErrClosed) || errors.Is(err, context.Canceled):
			return missed
		case err != nil:
			return err
		case event.Kind == pubsub.Message:
			_, _ = out.Write(event.Payload) // Flush reports a failure
			_ = out.WriteByte('\n')
			printed++
		case event.Kind == pubsub.PublisherLost:
			deployed.Journal{Log: p.Log}.Printf("lost the publisher at %s after its line %d: later lines are missing unless it comes back", event.From, event.Number)
		case event.Kind == pubsub.Expired:
			if err := out.Flush(); err != nil {
				return fmt.Errorf("printing a payload: %w", err)
			}
			subscription.Close()
			next := int(event.Position) + event.Count
			return fmt.Errorf("topic %q: the stores no longer have lines %d to %d; go on with --from %d", event.Topic, event.Position, next-1, next)
		case event.Kind == pubsub.Missed && !event.From.IsValid():
			missed = cmp.Or(missed, errEvicted)
		case event.Kind == pubsub.Missed && event.Count == 0:
			missed = fmt.Errorf("topic %q: missed whatever the publisher at %s sent while this subscriber was silent", event.Topic, event.From)
		case event.Kind == pubsub.Missed:
			missed = fmt.Errorf("topic %q: missed lines %d to %d of the publisher at %s, while the two were apart", event.Topic, event.Number+1, event.Number+event.Count, event.From)
		}
		complete := count > 0 && printed == count
		if complete || subscription.Buffered() == 0 {
			if err := out.Flush(); err != nil {
				return fmt.Errorf("printing a payload: %w", err)
			}
			if complete || ctx.Err() != nil {
				subscription.Close()
				return missed
			}
		}
	}
}

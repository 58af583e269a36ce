package byhand

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/pubsub"
)

var errEvicted = errors.New("this subscriber was evicted, and has missed whatever was published since: " +
	"it was silent for 2 s, or its output or its link held the group up for evict-after")

func newSubCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sub TOPIC... --gossip HOST:PORT",
		Short: "Print what is published on some topics",
		Long: `Subscribe to topics, and print each payload on a line, until interrupted or until
--count lines are printed. Views go to standard error. A slow reader of the output
holds the publishers back. After evict-after (30 seconds by default), or 2 seconds
of silence, the subscriber is evicted. It exits with status 1 if it is evicted or
finds that it missed a line.

A durable topic can be read again with --from or --name. Its subscribers hold
nobody back, and exit with status 1 if the stores no longer have a line.`,
		Example: `  lossybench ftps sub numbers news --gossip 127.0.0.1:7400 --wait`,
		Args:    cobra.MinimumNArgs(1),
	}
	var options pubsub.SubscribeOptions
	cmd.Flags().BoolVar(&options.Wait, "wait", false, "wait for a topic that nobody has announced yet, instead of failing")
	from := cmd.Flags().String("from", "now", "where a durable topic begins: now, start, oldest (that is still stored), or a `POSITION` from 1 on")
	cmd.Flags().StringVar(&options.Name, "name", "", "save the position in the stores under this `NAME`; a known name continues from its position, and --from only passes over lines that have expired")
	count := cmd.Flags().Int("count", 0, "exit after printing `N` lines; a name moves past exactly those lines")
	return withGossip(cmd, func(args []string) (_ role, err error) {
		if cmd.Flags().Changed("count") && *count < 1 {
			return nil, fmt.Errorf("--count must be at least 1, not %d", *count)
		}
		options.From, err = parsePosition(*from)
		if err != nil {
			return nil, fmt.Errorf("--from: %w", err)
		}
		return subscriberRole(args, options, *count)
	})
}

func parsePosition(text string) (pubsub.Position, error) {
	switch strings.ToLower(text) {
	case "now":
		return pubsub.Now, nil
	case "start":
		return pubsub.Start, nil
	case "oldest":
		return pubsub.Oldest, nil
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 {
		return 0, fmt.Errorf("%q is not now, start, oldest, or a position from 1 on", text)
	}
	return pubsub.Position(number), nil
}

// subscriberRole returns a client that prints each payload of some topics on a line.
// It ends after count lines, unless count is 0, and fails as soon as it may have missed one.
func subscriberRole(topics []string, options pubsub.SubscribeOptions, count int) (role, error) {
	options.StopOnMiss = true
	for _, name := range topics {
		if err := cmp.Or(client.CheckTopic(name), options.Check()); err != nil {
			return nil, err
		}
	}
	return connected(func(ctx context.Context, c *pubsub.Client, p process) error {
		subscription, err := c.Subscribe(ctx, topics, options)
		if err != nil {
			return err
		}
		defer subscription.Abort() // unless it was closed, with all its lines printed
		return printLines(ctx, subscription, p, count)
	}), nil
}

// printLines writes out each batch before it asks for the next, and so confirms only what it has printed.
func printLines(ctx context.Context, subscription *pubsub.Subscription, p process, count int) (missed error) {
	printed := 0
	out := bufio.NewWriterSize(p.out, 64<<10)
	for {
		event, err := subscription.Next(ctx)
		switch {
		case err == nil && event.Kind == pubsub.Message:
			_, _ = out.Write(event.Payload) // Flush reports a failure
			_ = out.WriteByte('\n')
			printed++
		case errors.Is(err, pubsub.ErrClosed) || errors.Is(err, context.Canceled):
			return missed
		case err != nil:
			return err
		case event.Kind == pubsub.PublisherLost:
			deployed.Journal{Log: p.log}.Printf("lost the publisher at %s after its line %d: later lines are missing unless it comes back", event.From, event.Number)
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

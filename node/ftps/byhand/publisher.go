package byhand

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/ftps/pubsub"
)

func newPubCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pub TOPIC --gossip HOST:PORT",
		Short: "Publish the lines of standard input",
		Long: `Announce a topic, wait for its subscribers, and publish each line of standard
input, of up to 1 MiB. The exit status is 0 once every subscriber has printed
all the lines. It is 1 if a subscriber ended or was dropped before, and the message
says how many lines were not confirmed. An evicted publisher holds its lines
until it has merged back. Nothing is stored for subscribers that come later.
Views go to standard error.

With --qos durable the stores keep the lines, and the exit status is 0 once a
majority of them has every line on disk.`,
		Example: `  seq 1000 | lossybench ftps pub numbers --gossip 127.0.0.1:7400 --qos sv+ot --subscribers 2`,
		Args:    cobra.ExactArgs(1),
	}
	var options pubsub.AnnounceOptions
	cmd.Flags().StringVar(&options.QoS, "qos", "sv", "the topic's `QOS`: sv (view synchrony), sv+ot (with total order), sv+causal (with causal order), durable (stored), or an XML file of layers")
	cmd.Flags().IntVar(&options.Subscribers, "subscribers", 0, "wait for at least `N` subscribers; those that subscribed earlier are always waited for")
	cmd.Flags().IntVar(&options.InFlight, "in-flight", 0, "with --qos durable, send at most `N` lines that are not yet acknowledged; 0 leaves only the limit of 4 MiB")
	return withGossip(cmd, func(args []string) (role, error) { return publisherRole(args[0], options) })
}

// publisherRole returns a client that waits for some subscribers, publishes each
// line of its input, and ends when all are confirmed.
func publisherRole(topic string, options pubsub.AnnounceOptions) (role, error) {
	if err := cmp.Or(client.CheckTopic(topic), options.Check()); err != nil {
		return nil, err
	}
	qos, _ := stack.Named(options.QoS) // no file is durable
	return connected(func(ctx context.Context, c *pubsub.Client, p process) error {
		publisher, err := c.Announce(ctx, topic, options)
		if err != nil {
			return err
		}
		// Reading cannot be interrupted, so it is not waited for.
		read := make(chan error, 1)
		go func() { read <- publishLines(ctx, publisher, p.in) }()
		select {
		case err = <-read:
		case <-publisher.Done():
		case <-ctx.Done():
		}
		return errors.Join(err, inLines(publisher.Close(ctx), qos.IsDurable()))
	}), nil
}

// publishLines returns only an error of the input. Closing the publisher tells of any other.
func publishLines(ctx context.Context, publisher *pubsub.Publisher, in io.Reader) error {
	input := bufio.NewScanner(in)
	input.Buffer(make([]byte, 64<<10), wire.MaxPayload+len("\n"))
	input.Split(wholeLines)
	var lines [][]byte
	count := 0
	for input.Scan() {
		lines = lines[:0]
		for line := range bytes.Lines(input.Bytes()) {
			lines = append(lines, bytes.TrimSuffix(line, []byte{'\n'}))
		}
		// A line that is too large fills the buffer, so it is the only one.
		if err := publisher.Publish(ctx, lines...); errors.Is(err, client.ErrTooLarge) {
			return fmt.Errorf("line %d: %w", count+1, err)
		} else if err != nil {
			return nil
		}
		count += len(lines)
		// The next read may block with Go's only processor, so the event loop sends first.
		runtime.Gosched()
	}
	err := input.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		err = client.ErrTooLarge
	}
	if err != nil {
		return fmt.Errorf("line %d: %w", count+1, err)
	}
	return nil
}

// wholeLines splits off all the lines that have been read, and at the end one with no newline.
func wholeLines(data []byte, atEOF bool) (advance int, token []byte, err error) {
	end := bytes.LastIndexByte(data, '\n') + 1
	if atEOF {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

// inLines words what a flush reports in terms of the input's lines.
func inLines(report error, durable bool) error {
	joined, ok := report.(interface{ Unwrap() []error })
	if !ok {
		return report
	}
	var losses []error
	for _, err := range joined.Unwrap() {
		loss, counted := errors.AsType[*pubsub.UnconfirmedError](err)
		switch interrupted := errors.Is(err, context.Canceled); {
		case !counted:
		case loss.Cause == nil:
			err = fmt.Errorf("%d of %d lines were not confirmed by the subscriber at %s, which unsubscribed or lost contact at line %d", loss.Count, loss.Total, loss.Subscriber, loss.First+1)
		case !interrupted:
			err = fmt.Errorf("%w: %d of the %d lines read were not confirmed", loss.Cause, loss.Count, loss.Total)
		case errors.Is(err, pubsub.ErrEvicted):
			err = fmt.Errorf("interrupted while evicted: %d of the %d lines read were not confirmed", loss.Count, loss.Total)
		case durable:
			err = fmt.Errorf("interrupted: %d of the %d lines read were not confirmed", loss.Count, loss.Total)
		default: // leaving waits for what was sent
			continue
		}
		losses = append(losses, err)
	}
	return errors.Join(losses...)
}

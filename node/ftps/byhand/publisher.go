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

	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/pubsub"
)

// Publisher returns a client that waits for some subscribers, publishes each
// line of its input, and ends when all are confirmed.
func Publisher(topic string, options pubsub.AnnounceOptions) (Role, error) {
	if err := cmp.Or(client.CheckTopic(topic), options.Check()); err != nil {
		return nil, err
	}
	qos, _ := stack.Named(options.QoS) // no file is durable
	return connected(func(ctx context.Context, c *pubsub.Client, p Process) error {
		publisher, err := c.Announce(ctx, topic, options)
		if err != nil {
			return err
		}
		// Reading cannot be interrupted, so it is not waited for.
		read := make(chan error, 1)
		go func() { read <- publishLines(ctx, publisher, p.In) }()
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
	input.Buffer(make([]byte, 64<<10), pubsub.MaxPayload+len("\n"))
	input.Split(wholeLines)
	var lines [][]byte
	count := 0
	for input.Scan() {
		lines = lines[:0]
		for line := range bytes.Lines(input.Bytes()) {
			lines = append(lines, bytes.TrimSuffix(line, []byte{'\n'}))
		}
		// A line that is too large fills the buffer, so it is the only one.
		if err := publisher.Publish(ctx, lines...); errors.Is(err, pubsub.ErrTooLarge) {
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
		err = pubsub.ErrTooLarge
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

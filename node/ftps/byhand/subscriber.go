package byhand

import (
	"bufio"
	"context"
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
)

// Subscriber returns a client that prints each payload of some topics on a line.
func Subscriber(topics []string, wait bool) (Role, error) {
	for _, name := range topics {
		if err := client.CheckTopic(name); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, p Process) error {
		s := &subscriber{session: newSession(ctx, p), names: slices.Compact(slices.Sorted(slices.Values(topics))), wait: wait}
		s.out = bufio.NewWriterSize(p.Out, 64<<10)
		return s.run(ctx, s)
	}, nil
}

// A subscriber prints from its event loop, before the turn's acknowledgements
// leave. So what is stable has been printed, and a slow reader slows the group.
type subscriber struct {
	*session
	names []string
	wait  bool
	out   *bufio.Writer
}

func (s *subscriber) Start(env node.Env) {
	s.connect(env, printer{listener{s.session}, s.out})
	for _, name := range s.names {
		s.topics = append(s.topics, s.Subscribe(name, s.wait))
	}
}

func (s *subscriber) Input(node.Env, []byte) { s.leave(nil) }

func (s *subscriber) Receive(env node.Env, from node.ID, m node.Message) {
	s.Client.Receive(env, from, m)
	s.flushOutput()
}

func (s *subscriber) Timer(env node.Env, id node.TimerID) {
	s.Client.Timer(env, id)
	s.flushOutput()
}

func (s *subscriber) flushOutput() {
	if err := s.out.Flush(); err != nil && !s.leaving {
		s.leave(fmt.Errorf("printing a payload: %w", err))
	}
}

// A printer is a subscriber's [client.Application].
type printer struct {
	listener
	out *bufio.Writer
}

func (p printer) Ready(t *client.Topic) {
	p.printf("subscribed to %q in %s", t.Name(), groupName(t.Group()))
}

// Receive leaves errors to Flush, which repeats them.
func (p printer) Receive(_ *client.Topic, publication *client.Publication) {
	_, _ = p.out.Write(publication.Payload)
	_ = p.out.WriteByte('\n')
}

package byhand

import (
	"cmp"
	"context"
	"fmt"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A session is what a publisher and a subscriber share: a client, its topics,
// and an orderly end. An empty input asks for that end.
type session struct {
	*client.Client
	journal
	process Process

	topics []*client.Topic
	// groups holds those that have not been left.
	groups  map[wire.Group]bool
	leaving bool
	failure error

	// running outlasts an interrupt, so that there is time to leave.
	running context.Context
	stop    context.CancelFunc
}

func newSession(ctx context.Context, p Process) *session {
	s := &session{journal: journal{p.Log}, process: p, groups: map[wire.Group]bool{}}
	s.running, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	return s
}

func (s *session) run(ctx context.Context, protocol node.Protocol) error {
	defer s.stop()
	defer context.AfterFunc(ctx, s.askToLeave)()
	if err := s.process.Node.Run(s.running, protocol); err != nil {
		return err
	}
	return s.failure
}

// askToLeave is leave for other goroutines.
func (s *session) askToLeave() { _ = s.process.Node.Input(s.running, nil) } // fails only once it has left

func (s *session) connect(env node.Env, app client.Application, manualAcks bool) {
	s.Client = client.New(env, client.Config{Timing: timing, Gossip: s.process.Gossip, Restores: true, ManualAcks: manualAcks}, app)
}

// leave ends the session, once all that it published is stable.
func (s *session) leave(cause error) {
	s.leaving, s.failure = true, cmp.Or(s.failure, cause)
	for _, t := range s.topics {
		s.Close(t)
	}
	s.stopIfGone()
}

func (s *session) stopIfGone() {
	if s.leaving && len(s.groups) == 0 {
		s.stop()
	}
}

// A listener is the part of [client.Application] that both roles share. It is
// apart from the session, since a client has methods of the same names.
type listener struct{ *session }

func (l listener) Placed(t *client.Topic) { l.groups[t.Group()] = true }

func (l listener) Failed(t *client.Topic, err error) {
	l.leave(fmt.Errorf("topic %q: %w", t.Name(), err))
}

func (l listener) Notify(g wire.Group, event wire.Event) {
	l.journal.Notify(g, event)
	if event == wire.Left {
		delete(l.groups, g)
		l.stopIfGone()
	}
}

func (listener) Ready(*client.Topic)                        {}
func (listener) Receive(*client.Topic, *client.Publication) {}
func (listener) Arrive(wire.Group, *client.Publication)     {}
func (listener) Present(string, wire.Member)                {}
func (listener) Writable()                                  {}

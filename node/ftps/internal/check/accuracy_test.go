package check

import (
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

func (s *script) notify(id node.ID, event wire.Event) {
	s.tell(id, &history.Event{Group: news, Event: event})
}

// evictThird has clients 1 and 2 go on without 3, and then all merge.
func (s *script) evictThird() {
	s.install(news, 2, 1, 2)
	s.install(news, 2, 3)
	s.install(news, 3, clients...)
}

func TestAccuracy(t *testing.T) {
	for name, test := range map[string]struct {
		play                  func(*script)
		suspicions, evictions int
	}{
		"nothing happens":             {func(*script) {}, 0, 0},
		"a suspicion is not adopted":  {func(s *script) { s.notify(1, wire.Suspected) }, 1, 0},
		"a healthy member is evicted": {func(s *script) { s.notify(1, wire.Suspected); s.evictThird() }, 1, 1},
		"the evicted one gives up on the others": {func(s *script) {
			s.install(news, 2, 1, 2)
			s.notify(3, wire.Suspected)
			s.install(news, 2, 3)
			s.install(news, 3, clients...)
		}, 0, 1},
		"a dead member is evicted": {func(s *script) {
			s.kill(3)
			s.notify(1, wire.Suspected)
			s.notify(2, wire.Suspected)
			s.install(news, 2, 1, 2)
		}, 0, 0},
		"a healthy member goes with a dead one": {func(s *script) {
			s.kill(3)
			s.notify(1, wire.Suspected)
			s.notify(1, wire.Suspected)
			s.install(news, 2, 1)
			s.install(news, 2, 2)
			s.install(news, 3, 1, 2)
		}, 1, 1},
		"a member leaves": {func(s *script) {
			s.tell(3, &history.Topic{Stage: history.Closed})
			s.notify(3, wire.Left)
			s.install(news, 2, 1, 2)
		}, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript()
			test.play(s)
			outcome, err := s.end()
			if err != nil {
				t.Fatal(err)
			}
			if *outcome.FalseSuspicions != test.suspicions || *outcome.FalseEvictions != test.evictions {
				t.Errorf("got %d false suspicions and %d false evictions", *outcome.FalseSuspicions, *outcome.FalseEvictions)
			}
		})
	}
}

func TestAgreementMustLast(t *testing.T) {
	s := newScript()
	for _, id := range clients {
		s.tell(id, &history.Checkpoint{Finished: true})
	}
	s.notify(1, wire.Suspected)
	s.evictThird()
	if waiting := s.checker.Waiting(); !slices.Equal(waiting, clients) {
		t.Errorf("just after a merge, the checker waits for %v", waiting)
	}
	if s.now += s.checker.settlingTime(); s.checker.Waiting() != nil {
		t.Errorf("after the settling time, the checker waits for %v", s.checker.Waiting())
	}
}

func TestProperty10Leave(t *testing.T) {
	leave := func(s *script) {
		for topic := range 2 {
			s.tell(1, &history.Topic{Topic: topic, Announce: true, Stage: history.Closed})
		}
		s.notify(1, wire.Left)
	}
	deliver := func(s *script, id node.ID, count int64) {
		messages := from(1, 0, count)
		messages.LastAt = s.now
		s.traffic(id, 0, 7, messages)
	}
	histories{
		"before node 3 had delivered all its 5": func(s *script) {
			s.publish()
			leave(s)
			s.now += time.Millisecond
			deliver(s, 3, 5)
			s.install(news, 2, 2, 3)
		},
		"before node 2 had": func(s *script) {
			s.traffic(1, 5, 7, from(1, 0, 5))
			deliver(s, 2, 4)
			deliver(s, 3, 4)
			leave(s)
			s.install(news, 2, 2, 3)
		},
	}.reject(t, "property 10:")

	s := newScript()
	s.publish()
	deliver(s, 3, 5)
	leave(s)
	s.install(news, 2, 2, 3)
	if _, err := s.end(); err != nil {
		t.Errorf("a leave after the last delivery got %v", err)
	}
}

package check

import (
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// histories maps a part of the error that each must get to how it goes.
type histories map[string]func(*script)

func (h histories) reject(t *testing.T, prefix string) {
	for want, play := range h {
		t.Run(want, func(t *testing.T) {
			s := newScript()
			play(s)
			if _, err := s.end(); err == nil || !strings.HasPrefix(err.Error(), prefix) || !strings.Contains(err.Error(), want) {
				t.Fatalf("got the error %v, want %q and %q", err, prefix, want)
			}
		})
	}
}

var (
	bothTopics = []history.Entry{{Topic: 0, Group: news}, {Topic: 1, Group: news}}
	third      = history.Entry{Topic: 2, Group: sport}
)

func (s *script) announceThird() {
	s.tell(1, &history.Topic{Topic: third.Topic, Announce: true})
	s.tell(1, &history.Topic{Topic: third.Topic, Announce: true, Stage: history.Closed})
}

func TestSoundHistoriesPass(t *testing.T) {
	for name, test := range map[string]struct {
		play      func(*script)
		unchecked string
	}{
		"all deliver all": {play: func(s *script) {
			s.publish()
			s.traffic(3, 0, 1, from(1, 0, 2))
			s.traffic(3, 0, 7, from(1, 2, 3))
			s.filter(0, 3, 3)
			s.filter(1, 2, 0)
			s.install(news, 2, clients...)
		}},
		"a separated member differs": {play: func(s *script) {
			s.publish()
			s.traffic(3, 0, 8, from(1, 0, 2))
			s.install(news, 2, 1, 2)
			s.install(news, 2, 3)
			s.install(news, 3, clients...)
		}},
		"a death erases the count of what was sent": {unchecked: "what node 1 sent", play: func(s *script) {
			s.kill(1)
			s.traffic(2, 0, 7, from(1, 0, 5))
			s.traffic(3, 0, 7, from(1, 0, 5))
			s.install(news, 2, 2, 3)
		}},
		"a majority keeps the topics": {play: func(s *script) {
			s.kill(4)
			s.install(wire.Servers, 2, 5, 6)
			s.change(history.Adopt, servers[1:], bothTopics...)
			s.announceThird()
			s.create(third, 5, 6)
		}},
		"most servers die": {unchecked: "that topics last", play: func(s *script) {
			s.kill(4)
			s.kill(5)
			s.install(wire.Servers, 2, 6)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript()
			test.play(s)
			outcome, err := s.end()
			unchecked := strings.Join(outcome.Unchecked, "; ")
			if err != nil || !strings.Contains(unchecked, test.unchecked) || test.unchecked == "" && unchecked != "" {
				t.Fatalf("got the error %v, and %q unchecked", err, unchecked)
			}
		})
	}
}

func TestProperty1Views(t *testing.T) {
	histories{
		"which it is not in": func(s *script) { s.tell(3, &history.Install{Group: news, View: viewOf(2, 1, 2)}) },
		"after view 3.1":     func(s *script) { s.install(news, 3, clients...); s.install(news, 2, clients...) },
		"after view 1.1":     func(s *script) { s.install(news, 1, clients...) },
		"has the members": func(s *script) {
			s.install(news, 2, 1, 2)
			s.tell(3, &history.Install{Group: news, View: viewOf(2, 1, 3)})
		},
	}.reject(t, "property 1:")
}

func TestProperty2Integrity(t *testing.T) {
	histories{
		"never sent": func(s *script) { s.publish(); s.traffic(3, 0, 7, from(1, 0, 6)) },
		"twice":      func(s *script) { s.publish(); s.traffic(3, 0, 7, from(1, 0, 5), from(1, 4, 1)) },
		"altered": func(s *script) {
			s.traffic(3, 0, 7, history.Range{Sender: wire.Member{Node: 1}, SentIn: 1, Count: 1, Altered: true})
		},
		"node 1 sent in another view": func(s *script) { s.install(news, 2, clients...); s.traffic(3, 0, 7, from(1, 0, 1)) },
		"node 9 sent in another view": func(s *script) { s.traffic(3, 0, 7, from(9, 0, 1)) },
		"in no view": func(s *script) {
			s.tell(3, &history.Checkpoint{Groups: []history.Traffic{{Group: sport, Ranges: []history.Range{from(1, 0, 1)}}}})
		},
	}.reject(t, "property 2:")
}

func TestProperty3ViewSynchrony(t *testing.T) {
	histories{
		"node 2 and node 3 both went": func(s *script) {
			s.publish()
			s.traffic(3, 0, 6, from(1, 0, 4))
			s.kill(1)
			s.install(news, 2, 2, 3)
		},
		"0 of its own 5": func(s *script) { s.traffic(1, 5, 0); s.install(news, 2, clients...) },
	}.reject(t, "property 3:")
}

func TestProperty4GaplessPrefix(t *testing.T) {
	histories{
		"where 0 was due": func(s *script) { s.publish(); s.traffic(3, 0, 7, from(1, 1, 4)) },
		"where 2 was due": func(s *script) { s.publish(); s.traffic(3, 0, 7, from(1, 0, 2), from(1, 3, 1), from(1, 2, 1)) },
	}.reject(t, "property 4:")
}

func TestProperty5TotalOrder(t *testing.T) {
	differ := func(s *script) { s.publish(); s.traffic(3, 0, 8, from(1, 0, 5)) }
	histories{
		"different orders":  func(s *script) { differ(s); s.install(news, 2, clients...) },
		"node 1 and node 3": differ, // in the trial's last view
	}.reject(t, "property 5:")

	s := newScript()
	s.checker.config.QoS.Total = false
	differ(s)
	if _, err := s.end(); err != nil {
		t.Errorf("sv promises no order, but got %v", err)
	}
}

func TestProperty6Uniformity(t *testing.T) {
	histories{
		"only 1 of the 3 servers held it": func(s *script) {
			s.announceThird()
			s.create(third, 4)
			s.create(third, 5, 6)
		},
		"without it": func(s *script) {
			s.kill(4)
			s.install(wire.Servers, 2, 5, 6)
			s.change(history.Adopt, servers[1:], bothTopics[0])
		},
		"for a majority": func(s *script) { s.install(wire.Servers, 2, 4); s.change(history.Adopt, servers[:1], bothTopics...) },
	}.reject(t, "property 6:")
}

func TestProperty7Topics(t *testing.T) {
	histories{
		"but it is in group 1": func(s *script) {
			s.tell(3, &history.Topic{Topic: 1, Stage: history.Placed, Group: sport})
			s.tell(3, &history.Topic{Topic: 1, Stage: history.Closed})
		},
		"and in group 2": func(s *script) { s.change(history.Commit, servers[:1], history.Entry{Topic: 1, Group: sport}) },
		"before any server had delivered it": func(s *script) {
			s.announceThird()
			s.tell(3, &history.Topic{Topic: third.Topic, Stage: history.Placed, Group: third.Group})
			s.create(third, servers...)
			s.tell(3, &history.Topic{Topic: third.Topic, Stage: history.Closed})
		},
		"denied topic 1": func(s *script) {
			for _, stage := range []history.Stage{history.Asked, history.Denied, history.Closed} {
				s.tell(3, &history.Topic{Topic: 1, Stage: stage})
			}
		},
		"above the limit of 3": func(s *script) {
			s.change(history.Hold, servers[:1], third, history.Entry{Topic: 3, Group: 3}, history.Entry{Topic: 4, Group: 4})
		},
		"which it had already": func(s *script) { s.change(history.Hold, servers[:1], bothTopics[0]) },
		"nobody had announced": func(s *script) { s.create(third, servers...) },
	}.reject(t, "property 7:")
}

func TestProperty8Filter(t *testing.T) {
	histories{
		"saw 4 messages on topic 0": func(s *script) { s.filter(0, 5, 4) },
		"saw 1 messages on topic 1": func(s *script) { s.filter(1, 5, 1) },
		"saw 5 messages on topic 0": func(s *script) { s.tell(3, &history.Topic{Stage: history.Closed}); s.filter(0, 5, 5) },
		"nobody publishes":          func(s *script) { s.filter(2, 1, 0) },
		"still open":                func(s *script) { s.tell(3, &history.Event{Group: news, Event: wire.Left}) },
		"without having joined":     func(s *script) { s.install(sport, 2, 3); s.open(3, third.Topic, false, sport) },
	}.reject(t, "property 8:")
}

func TestProperty9Agreement(t *testing.T) {
	histories{
		// A message is missing, views stay apart, a dead member stays in, a flush
		// never ends, and a view reaches only some.
		"[3]":     func(s *script) { s.publish(); s.traffic(3, 0, 6, from(1, 0, 4)) },
		"[1 3]":   func(s *script) { s.install(news, 2, 1, 2); s.install(news, 2, 3) },
		"[5 6]":   func(s *script) { s.kill(4) },
		"[2]":     func(s *script) { s.tell(2, &history.Event{Group: news, Event: wire.Blocked}) },
		"[1 2 3]": func(s *script) { s.tell(1, &history.Install{Group: news, View: viewOf(2, clients...)}) },
	}.reject(t, "never over")
}

func TestTheUndeliveredRankAboveAllLatencies(t *testing.T) {
	s := newScript()
	s.tell(1, &history.Checkpoint{Topics: []history.Count{{Published: 1000}}})
	s.tell(3, &history.Checkpoint{
		Topics:    []history.Count{{Others: history.Crossing{Arrived: 995, Passed: 995}}},
		Latencies: []history.Latency{{Took: time.Millisecond, Count: 500}, {Took: 2 * time.Millisecond, Count: 495}},
		First:     s.checker.load.Start, Last: s.checker.load.Start + time.Second,
	})
	outcome, err := s.end()
	if err != nil {
		t.Fatal(err)
	}
	near := func(got *time.Duration, want time.Duration) bool { return got != nil && (*got-want).Abs() <= want/1000 }
	if outcome.Undelivered != 5 || !near(outcome.Latency, time.Millisecond) || !near(outcome.P99, 2*time.Millisecond) ||
		outcome.P999 != nil || outcome.MaxLatency != nil || outcome.Throughput != 995 {
		t.Fatalf("got the median %v and %+v", outcome.Latency, outcome.Load)
	}
}

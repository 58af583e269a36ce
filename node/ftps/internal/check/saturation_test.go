package check

import (
	"testing"
	"time"

	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// deliverWith gives the subscriber evenly spaced messages with these latencies, in milliseconds.
func (s *script) deliverWith(latencies ...time.Duration) {
	for i, took := range latencies {
		at := s.checker.load.Start + s.checker.config.Duration*time.Duration(i+1)/time.Duration(len(latencies))
		s.tell(3, &history.Checkpoint{Latencies: []history.Latency{{Took: took * time.Millisecond, Count: 1}}, First: at, Last: at})
	}
}

func TestOnlyTheOfferedRateSaturates(t *testing.T) {
	abandon := func(s *script) { s.tell(1, &history.Checkpoint{Topics: []history.Count{{Published: 2, Abandoned: 8}}}) }
	for name, test := range map[string]struct {
		play func(*script)
		want bool
	}{
		"a growing backlog":         {func(s *script) { s.deliverWith(10, 100, 190, 280, 370, 460, 550, 640) }, true},
		"one stall":                 {func(s *script) { s.deliverWith(10, 10, 10, 600, 600, 600, 600, 600) }, false},
		"jitter that seems to grow": {func(s *script) { s.deliverWith(10, 760, 200, 640, 720, 360, 520, 680) }, false},
		"only a few messages":       {func(s *script) { s.deliverWith(10, 100, 200, 300) }, false},
		"a publisher gives up":      {abandon, true},
		"a false suspicion holds a publisher up": {func(s *script) {
			s.notify(1, wire.Suspected)
			abandon(s)
		}, false},
		"a false suspicion loses messages": {func(s *script) {
			s.tell(1, &history.Checkpoint{Topics: []history.Count{{Published: 10}}})
			s.notify(1, wire.Suspected)
			s.evictThird()
		}, false},
		"a backlog grows until it brings a suspicion": {func(s *script) {
			s.deliverWith(10, 100, 190, 280, 370, 460, 550, 640)
			s.now += time.Second
			s.notify(1, wire.Suspected)
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript()
			test.play(s)
			if outcome, err := s.end(); err != nil || outcome.Saturated != test.want {
				t.Errorf("got the error %v and %+v", err, outcome.Load)
			}
		})
	}
}

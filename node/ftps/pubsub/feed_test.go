package pubsub

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A step is something that happens to a feed.
type step func(*feed)

func from(publisher node.ID, numbers ...uint64) step {
	return func(f *feed) {
		for _, number := range numbers {
			f.receive(&client.Publication{From: wire.Member{Node: publisher}, Label: label{number: number, serial: 1}.appendTo(nil)})
		}
	}
}

func passedBy(publisher node.ID, passed int) step {
	return func(f *feed) {
		f.onLease(gossip.Lease{Renewed: true, Passed: passed, Last: gossip.Announcement{Publisher: publisher, Serial: 1}})
	}
}

func TestAFeedSkipsRepeatsAndReportsWhatItMissed(t *testing.T) {
	const companion, newcomer = 1, 2
	forgotten := func(f *feed) { f.onLease(gossip.Lease{}) }
	stalled := func(f *feed) { f.lease.stalled = true }
	for name, c := range map[string]struct {
		steps []step
		want  string
	}{
		"a publisher that was there first":  {[]step{from(companion, 3, 4, 3, 4, 5, 9), (*feed).evict}, "3 4 5 missed(1:6+3) 9 missed(0:0+0)"},
		"a publisher that came later":       {[]step{from(newcomer, 3)}, "missed(2:0+3) 3"},
		"one that did not wait":             {[]step{passedBy(companion, 1), from(companion, 3)}, "missed(1:0+3) 3"},
		"one that did not wait, told late":  {[]step{from(companion, 3), passedBy(companion, 1)}, "3 missed(1:0+3)"},
		"one that had sent nothing yet":     {[]step{passedBy(newcomer, 1), from(newcomer, 0), passedBy(newcomer, 1)}, "0"},
		"one that came and went":            {[]step{from(companion, 0), passedBy(newcomer, 1), from(companion, 1)}, "0 missed(2:0+0) 1"},
		"several that did not wait":         {[]step{passedBy(newcomer, 2)}, "missed(2:0+0)"},
		"a restart of the gossip service":   {[]step{forgotten, forgotten, from(companion, 0)}, "0"},
		"a restart while the feed is still": {[]step{forgotten, stalled, forgotten}, "missed(0:0+0)"},
	} {
		s := &Subscription{client: &Client{port: new(wire.Port)}}
		f := &feed{subscription: s, topic: new(client.Topic), next: map[wire.Member]*cursor{}, companions: []wire.Member{{Node: companion}}}
		for _, step := range c.steps {
			step(f)
		}
		var got []string
		for range s.queued {
			var e Event
			s.filling.pop(&e)
			if e.Kind == Missed {
				got = append(got, fmt.Sprintf("missed(%d:%d+%d)", e.From.Port(), e.Number, e.Count))
			} else {
				got = append(got, fmt.Sprint(e.Number))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

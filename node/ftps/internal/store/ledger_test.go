package store

import (
	"fmt"
	"math"
	"testing"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

func TestAFullLedgerRefusesMoreAndFitsInAMessage(t *testing.T) {
	l, index := newLedger(), 1<<50
	apply := func(c durable.Command) durable.Stored {
		index++
		return l.apply(index, &c)
	}
	topic := func(i int) string { return fmt.Sprintf("%0*d", wire.MaxTopic, i) }
	name := func(i int) string { return fmt.Sprintf("%0*d", durable.MaxName, i) }
	publish := func(session int) {
		apply(durable.Command{
			Topic: topic(session % maxTopics), Session: math.MaxUint64 - uint64(session), Serial: 1 << 50, Acknowledged: 1 << 50, Batch: durable.Batch{Count: 1 << 40},
		})
	}
	for session := range maxSessions + 1 {
		publish(session)
	}
	for i := range MaxNames {
		apply(durable.Command{Action: durable.Open, Topic: topic(i % maxTopics), Name: name(i), Owner: math.MaxUint32})
	}
	if _, kept := l.sessions[math.MaxUint64]; kept || len(l.sessions) != maxSessions {
		t.Errorf("%d sessions are left, and the oldest is among them: %t", len(l.sessions), kept)
	}

	var coder wire.Coder
	snapshot, end := coder.Encode(nil, l), l.topics[topic(1)].next
	if l = newLedger(); len(snapshot) > node.MaxMessageSize-1<<10 || !coder.Decode(snapshot, l) {
		t.Fatalf("a snapshot of %d bytes cannot be sent or read", len(snapshot))
	}
	if publish(1); l.topics[topic(1)].next != end {
		t.Error("after a snapshot, a batch counted twice")
	}
	if apply(durable.Command{Action: durable.Mark, Topic: topic(2), Name: name(2), Owner: math.MaxUint32}).Verdict != durable.Done {
		t.Error("after a snapshot, a name has another owner")
	}
	for want, c := range map[durable.Verdict]durable.Command{
		durable.TooManyTopics: {Action: durable.Open, Topic: "another"},
		durable.TooManyNames:  {Action: durable.Open, Topic: topic(0), Name: "another"},
		durable.BeyondEnd:     {Action: durable.Open, Topic: topic(1), Start: durable.Start(end + 1)},
		durable.NameTaken:     {Action: durable.Mark, Topic: topic(2), Name: name(2), Owner: 7},
		durable.Done:          {Action: durable.Open, Topic: topic(0), Name: name(0)},
	} {
		if got := apply(c).Verdict; got != want {
			t.Errorf("got the verdict %d, want %d", got, want)
		}
	}
}

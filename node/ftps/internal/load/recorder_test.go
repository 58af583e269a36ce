package load

import (
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A notepad keeps the traffic of the last checkpoint.
type notepad struct {
	node.Env
	history.Traffic
}

func (*notepad) Now() time.Duration                   { return time.Hour }
func (*notepad) SetTimer(node.TimerID, time.Duration) {}

func (n *notepad) Observe(name string, data []byte) {
	record, err := history.Read(name, data)
	if err != nil {
		panic(err)
	}
	n.Traffic = record.(*history.Checkpoint).Groups[0]
}

const testSize = 40

func publication(sender node.ID, view uint32, serial int64) *client.Publication {
	from, mark := wire.Member{Node: sender}, label{serial: serial, view: view, due: time.Minute}
	mark.seal = mark.sealFor(from, 0)
	var encoded [labelBytes]byte
	mark.put(&encoded)
	return &client.Publication{From: from, Topic: []byte(topicName(0)), Label: encoded[:], Payload: newPad(testSize).payload(mark)}
}

func record(arrivals ...*client.Publication) history.Traffic {
	var pad notepad
	p := newParticipant(Config{Topics: 2, Size: testSize})
	p.env = &pad
	for _, arrival := range arrivals {
		p.Arrive(1, arrival)
	}
	p.checkpoint()
	return pad.Traffic
}

func TestTheRecorderSeesEveryAlteration(t *testing.T) {
	alterations := []func(*client.Publication){
		func(p *client.Publication) { p.From.Node++ },
		func(p *client.Publication) { p.From.Incarnation++ },
		func(p *client.Publication) { p.Topic = []byte(topicName(1)) },
		func(p *client.Publication) { p.Label = p.Label[1:] },
		func(p *client.Publication) { p.Payload = p.Payload[:testSize-1] },
		func(p *client.Publication) { p.Payload = publication(1, 1, 0).Payload },
	}
	for i := range testSize {
		alterations = append(alterations, func(p *client.Publication) { p.Payload[i] ^= 1 })
	}
	for i := range labelBytes {
		alterations = append(alterations, func(p *client.Publication) { p.Label[i] ^= 1 })
	}
	for i, alter := range alterations {
		second := publication(1, 1, 1)
		alter(second)
		if got := record(publication(1, 1, 0), second).Ranges; len(got) != 2 || got[0].Altered || !got[1].Altered {
			t.Errorf("alteration %d was recorded as %+v", i, got)
		}
	}
}

func TestRangesHideNoGapRepeatOrChangeOfView(t *testing.T) {
	one, two := wire.Member{Node: 1}, wire.Member{Node: 2}
	got := record(
		publication(1, 1, 0), publication(2, 1, 0), publication(1, 1, 1),
		publication(1, 1, 3), publication(1, 1, 3), publication(2, 2, 1),
	).Ranges
	want := []history.Range{
		{Sender: one, SentIn: 1, First: 0, Count: 2},
		{Sender: two, SentIn: 1, First: 0, Count: 1},
		{Sender: one, SentIn: 1, First: 3, Count: 1},
		{Sender: one, SentIn: 1, First: 3, Count: 1},
		{Sender: two, SentIn: 2, First: 1, Count: 1},
	}
	for i := range want {
		want[i].LastAt = time.Hour
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the ranges %+v, want %+v", got, want)
	}
}

func TestTheOrderHashTellsInterleavingsApart(t *testing.T) {
	a, b, c := publication(1, 1, 0), publication(2, 1, 0), publication(1, 1, 1)
	hashes := []uint64{record(a, b, c).Order, record(b, a, c).Order, record(a, c, b).Order}
	if slices.Sort(hashes); len(slices.Compact(hashes)) != 3 {
		t.Errorf("three orders have the hashes %v", hashes)
	}
}

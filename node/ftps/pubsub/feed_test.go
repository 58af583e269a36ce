package pubsub

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

func TestAFeedSkipsRepeatsAndReportsGapsAndEvictions(t *testing.T) {
	s := new(Subscription)
	f := &feed{subscription: s, next: map[wire.Member]*cursor{}}
	for _, number := range []uint64{3, 4, 3, 4, 5, 9} {
		f.receive(&client.Publication{Label: append(binary.AppendUvarint(nil, number), 1)})
	}
	f.evict()
	var got string
	for range s.queued {
		e := s.filling.pop()
		got += fmt.Sprintf("%s %d+%d, ", map[Kind]string{Message: "message", Missed: "missed"}[e.Kind], e.Number, e.Count)
	}
	if want := "message 3+0, message 4+0, message 5+0, missed 6+3, message 9+0, missed 0+0, "; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

package pubsub

import (
	"slices"
	"strings"
	"testing"
)

func TestABacklogSendsAgainFromTheFirstUnconfirmedMessage(t *testing.T) {
	want := []string{"a", "", strings.Repeat("b", chunkBytes), "", "\n", strings.Repeat("c", chunkBytes/2), strings.Repeat("d", chunkBytes/2), "last"}
	for confirmed := range len(want) + 1 {
		var b backlog
		for _, text := range want {
			b.add([]byte(text))
		}
		send := func() (sent []string) {
			for b.next < b.total {
				payload, size := b.peek()
				sent = append(sent, string(payload))
				b.advance(size)
			}
			return sent
		}
		first := send()
		b.confirm(confirmed)
		b.rewind()
		if again := send(); !slices.Equal(first, want) || !slices.Equal(again, want[confirmed:]) || b.published != len(want) {
			t.Errorf("with %d confirmed, sent %.8q and then %.8q", confirmed, first, again)
		}
		b.confirm(b.total)
		if b.unsent != 0 || b.kept != 0 {
			t.Errorf("with %d confirmed, %d bytes stay unsent and %d kept", confirmed, b.unsent, b.kept)
		}
		if b.add([]byte("more")); !slices.Equal(send(), []string{"more"}) {
			t.Errorf("with %d confirmed, an emptied backlog cannot be used again", confirmed)
		}
	}
}

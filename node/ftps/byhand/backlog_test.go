package byhand

import (
	"slices"
	"testing"
)

func TestABacklogSendsAgainFromTheFirstUnconfirmedLine(t *testing.T) {
	want := []string{"a", "", "b\r", "", "", "c", "last"}
	for confirmed := range len(want) + 1 {
		var b backlog
		for _, text := range []string{"a\n\nb\r\n", "\n", "\nc\n", "last"} {
			b.add([]byte(text))
		}
		send := func() (lines []string) {
			for b.next < b.total {
				line := b.nextLine()
				lines = append(lines, string(line))
				b.advance(line)
			}
			return lines
		}
		first := send()
		b.confirm(confirmed)
		b.rewind()
		if again := send(); !slices.Equal(first, want) || !slices.Equal(again, want[confirmed:]) || b.published != len(want) {
			t.Errorf("with %d confirmed, sent %q and then %q", confirmed, first, again)
		}
	}
}

package lines_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/orchestrator/internal/lines"
)

func TestLinesDoNotDependOnHowTheyAreWritten(t *testing.T) {
	const longest = 3 * lines.Usual
	long, tooLong := strings.Repeat("x", longest-1), strings.Repeat("y", longest)
	text := "a\r\n\n" + long + "\n" + tooLong + "z\nlast"
	want := []string{"a", "", long, tooLong, "z", "last"}
	for seed := range uint64(20) {
		var got []string
		pipe, writer, err := lines.Open(lines.Reader{Longest: longest, Take: func(line []byte) { got = append(got, string(line)) }})
		if err != nil {
			t.Fatal(err)
		}
		random := rand.New(rand.NewPCG(seed, 0))
		for rest := text; rest != ""; {
			size := min(len(rest), 1<<random.IntN(17))
			if _, err := writer.WriteString(rest[:size]); err != nil {
				t.Fatal(err)
			}
			pipe.Drain()
			rest = rest[size:]
		}
		// Close must not wait for the writer.
		if err := pipe.Close(); err != nil || !slices.Equal(got, want) {
			t.Errorf("seed %d: got %.20q, %v", seed, got, err)
		}
		writer.Close()
	}
}

func TestALogOverItsLimitSaysSoAndKeepsItsEnd(t *testing.T) {
	var file strings.Builder
	log := lines.Log{File: &file}
	for range 200 {
		log.Add(make([]byte, lines.Usual))
	}
	log.Add([]byte("the end"))
	log.WriteTail()
	text := file.String()
	if len(text) > 9<<20 || !strings.Contains(text, "limit of 8 MiB") || !strings.HasSuffix(text, "the end\n") {
		t.Errorf("the log has %d bytes, and ends in %q", len(text), text[len(text)-20:])
	}
}

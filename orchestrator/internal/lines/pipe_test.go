package lines_test

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/orchestrator/internal/lines"
)

func TestLinesDoNotDependOnHowTheyAreWritten(t *testing.T) {
	const longest = 3 * lines.Usual
	long, tooLong := strings.Repeat("x", longest-1), strings.Repeat("y", longest)
	text := "a\r\n\n" + long + "\n" + tooLong + "z\nlast"
	want := []string{"a", "", long, tooLong, "z", "last"}
	for seed := range uint64(20) {
		var got []string
		pipe, writer, err := lines.Open(machine.HostPipes{}, lines.Reader{Longest: longest, Take: func(line []byte) { got = append(got, string(line)) }})
		if err != nil {
			t.Fatal(err)
		}
		random := rand.New(rand.NewPCG(seed, 0))
		for rest := text; rest != ""; {
			size := min(len(rest), 1<<random.IntN(17))
			if _, err := io.WriteString(writer, rest[:size]); err != nil {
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

// logged returns a log's file after each of some writes has been completed.
func logged(t *testing.T, writes ...string) (texts []string) {
	// The pipe's goroutine writes the log too, so a buffer in memory would need a lock.
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	log := lines.Log{File: file}
	pipe, writer, err := lines.Open(machine.HostPipes{}, lines.Reader{Longest: lines.Usual, Take: log.Add})
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	defer pipe.Close()
	for _, text := range writes {
		if _, err := io.WriteString(writer, text); err != nil {
			t.Fatal(err)
		}
		log.Complete(pipe)
		written, err := os.ReadFile(file.Name())
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(written))
	}
	return texts
}

func TestALogHasAnUnfinishedLineOnce(t *testing.T) {
	got := logged(t, "whole\nhal", "f\n")
	if !slices.Equal(got, []string{"whole\nhal", "whole\nhalf\n"}) {
		t.Errorf("got %q", got)
	}
}

func TestALogOverItsLimitSaysSoAndKeepsItsEnd(t *testing.T) {
	text := logged(t, strings.Repeat(strings.Repeat("x", 999)+"\n", 10_000)+"the end\n")[0]
	if len(text) > 9<<20 || !strings.Contains(text, "limit of 8 MiB") || !strings.HasSuffix(text, "the end\n") {
		t.Errorf("the log has %d bytes, and ends in %q", len(text), text[len(text)-20:])
	}
}

func TestACarriageReturnEndsALineOfProgress(t *testing.T) {
	const text = "40%\r90%\rdone\r\n\nlast\r"
	for split := range len(text) {
		var got []string
		pipe, writer, err := lines.Open(machine.HostPipes{}, lines.Reader{Longest: lines.Usual, Progress: true, Take: func(line []byte) { got = append(got, string(line)) }})
		if err != nil {
			t.Fatal(err)
		}
		for _, part := range []string{text[:split], text[split:]} {
			if _, err := io.WriteString(writer, part); err != nil {
				t.Fatal(err)
			}
			pipe.Drain()
		}
		writer.Close()
		if err := pipe.Close(); err != nil || !slices.Equal(got, []string{"40%", "90%", "done", "", "last"}) {
			t.Errorf("split at %d: got %q, %v", split, got, err)
		}
	}
}

package trialtest

import (
	"flag"
	"os"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata")

// ExpectTranscript compares a transcript with testdata/NAME.txt.
func ExpectTranscript(t testing.TB, name, got string) {
	t.Helper()
	path := "testdata/" + name + ".txt"
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || got != string(want) {
		t.Errorf("%s differs (%v); if that is meant, run with -update:\n%s", path, err, got)
	}
}

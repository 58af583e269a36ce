package sweep_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
	"github.com/lossybench/lossybench/internal/reports"
)

// stored describes each line of some folders by all that no clock affects. It
// reads the files itself, since reports would hide a trial stored twice.
func stored(t *testing.T, pattern string) []string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(pattern, "trials.jsonl"))
	var trials []string
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(text) {
			var trial reports.Trial
			if err := json.Unmarshal(line, &trial); err != nil || trial.Status != reports.StatusOK {
				t.Fatalf("%s: %v in %s", file, err, line)
			}
			trials = append(trials, fmt.Sprintln(trial.Key(), trial.Number, trial.Seed, trial.Messages, *trial.Ideal))
		}
	}
	slices.Sort(trials)
	return trials
}

func wantSame(t *testing.T, dir, pattern, whole string, count int) {
	t.Helper()
	got, want := stored(t, filepath.Join(dir, pattern)), stored(t, filepath.Join(dir, whole))
	if len(want) != count || !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant these, and %d of them:\n%s", got, count, want)
	}
}

func TestShardsHoldExactlyTheWholeSweep(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const sweep = "--workload bully,yoyo --nodes 3..9:2 --delay 1ms,2ms --set initiator=random --network sim --trials 3 "
	startRun(t, dir, sweep+"--out whole").exits(0, "48 of 48")
	for i := range 3 {
		startRun(t, dir, sweep+fmt.Sprintf("--shard %d/3 --out shard-%[1]d", i)).exits(0, "")
	}
	wantSame(t, dir, "shard-*", "whole", 48)
}

func TestShardsKeepTransportsTogether(t *testing.T) {
	t.Parallel()
	start(t, t.TempDir(), "lossybench run --workload ring --nodes 3,4,5 --transport tcp,quic --shard 1/2 --dry-run >&2").
		exits(0, "   2  ring nodes=4 transport=tcp\n   3  ring nodes=4 transport=quic\ncells: 2\n")
}

func TestKilledSweepResumesToTheSameTrials(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const sweep = "--workload ring --nodes 3 --transport tcp,quic --delay 20ms --set initiator=random --trials 3 "
	whole, killed := startRun(t, dir, sweep+"--out whole"), startRun(t, dir, sweep+"--out killed")
	killed.awaitTrials("killed", 2)
	if err := killed.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	killed.exits(-1, "")
	start(t, dir, `printf '{"workload":"ri' >>killed/trials.jsonl`).exits(0, "")
	startRun(t, dir, "--resume --out killed").exits(0, "resuming after")
	whole.exits(0, "6 of 6")
	wantSame(t, dir, "killed", "whole", 6)
}

func TestRunsAtOnceGetFoldersOfTheirOwn(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const sweep = "--workload bully --nodes 3 --transport tcp,quic --delay 5ms --trials 1"
	for _, p := range []*process{startRun(t, dir, sweep), startRun(t, dir, sweep)} {
		p.exits(0, "2 of 2 trials are in results/")
	}
	if trials := stored(t, filepath.Join(dir, "results", "*")); len(trials) != 4 {
		t.Errorf("got %s, want 4 trials", trials)
	}
}

func TestFullDiskIsNamedAndResumable(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const sweep = "--workload ring --network sim --delay 1ms --trials 100 "
	start(t, dir, "ulimit -f 16 && exec lossybench run "+sweep+"--out 'a b'").exits(1, "the disk is full")
	startRun(t, dir, "--resume --out 'a b'").exits(0, "resuming after")
	startRun(t, dir, sweep+"--out whole").exits(0, "")
	wantSame(t, dir, "a b", "whole", 100)
}

func TestMetricsLingerWithTheFolderHeld(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := startRun(t, dir, "--workload ring --network sim --trials 4 --metrics-addr 127.0.0.1:0 --metrics-linger 1h --out out")
	p.await("the end of the sweep", func() bool { return strings.Contains(p.said(), "4 of 4") })
	response, err := http.Get(regexp.MustCompile(`http://127\.0\.0\.1:\S+`).FindString(p.said()))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if page, _ := io.ReadAll(response.Body); !regexp.MustCompile(`(?m)^lossybench_messages_total\{.*type="leader".*\} 20$`).Match(page) {
		t.Errorf("4 trials of 5 nodes did not send 20 leader messages:\n%s", page)
	}
	startRun(t, dir, "--resume --out out").exits(2, "in use by another run")
	// A signal now cuts short only the wait.
	if err := p.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	p.exits(0, "")
}

func TestKillWarnsOnlyAComparison(t *testing.T) {
	t.Parallel()
	namespacetest.NeedKernel(t)
	for flags, want := range map[string]bool{
		"--fault '1s kill leader' --transport tls,quic":                     true,
		"--fault '1s crash leader' --transport tls,quic":                    false,
		"--fault '1s kill leader' --transport tcp,tls":                      false,
		"--fault '1s kill leader' --transport tls,quic --network userspace": false,
	} {
		p := startRun(t, t.TempDir(), "--workload bully --dry-run "+flags)
		if p.exits(0, ""); strings.Contains(p.said(), "kill favours TCP") != want {
			t.Errorf("%s: got %q, want a warning: %t", flags, p.said(), want)
		}
	}
}

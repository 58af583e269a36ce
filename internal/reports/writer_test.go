package reports_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

func ringRun(nodes int) *reports.Run {
	return fixture.Run(fixture.Elections(fixture.Cell("ring", nodes, "tcp"), 10, 11, 12))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func readTrialsFile(t *testing.T, dir string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, "trials.jsonl"))
	check(t, err)
	return data
}

func writeTrialsFile(t *testing.T, dir string, data []byte) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(dir, "trials.jsonl"), data, 0o666))
}

func TestTrialIsReadableBeforeClose(t *testing.T) {
	run, dir := ringRun(5), filepath.Join(t.TempDir(), "new", "folder")
	w, err := reports.Create(dir, run.Manifests[0])
	check(t, err)
	defer w.Close()
	check(t, w.Append(run.Trials[0]))
	loaded, err := reports.LoadRun(dir)
	check(t, err)
	if !reflect.DeepEqual(loaded.Trials, run.Trials[:1]) {
		t.Errorf("read %+v, wrote %+v", loaded.Trials, run.Trials[:1])
	}
	wantWarning(t, loaded, "missing 2 of its 3 trials")
}

func TestCreateNeverOverwrites(t *testing.T) {
	run := ringRun(5)
	dir := fixture.Save(t, run)
	before := readTrialsFile(t, dir)
	for _, state := range []string{"whole", "without its manifest"} {
		if _, err := reports.Create(dir, run.Manifests[0]); err == nil || !strings.Contains(err.Error(), "already holds results") {
			t.Errorf("%s: got %v", state, err)
		}
		_ = os.Remove(filepath.Join(dir, "manifest.json"))
	}
	_, _, err := reports.Resume(dir, run.Manifests[0])
	wantError(t, err, "cannot resume")
	if !bytes.Equal(before, readTrialsFile(t, dir)) {
		t.Error("the trials changed")
	}
}

func TestOneRunAtATime(t *testing.T) {
	dir, m := t.TempDir(), ringRun(5).Manifests[0]
	var winners atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			w, _, err := reports.Resume(dir, m)
			if err == nil {
				winners.Add(1)
				t.Cleanup(func() { check(t, w.Close()) })
			} else if !strings.Contains(err.Error(), "is in use by another run") {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if winners.Load() != 1 {
		t.Errorf("%d runs got the folder", winners.Load())
	}
}

func TestResumeAfterAKillAtAnyPoint(t *testing.T) {
	run := ringRun(5)
	dir := fixture.Save(t, run)
	whole := readTrialsFile(t, dir)
	newline := bytes.IndexByte(whole, '\n')
	for _, size := range []int{0, 1, newline - 1, newline, newline + 1, newline + 50, len(whole) - 2, len(whole) - 1, len(whole)} {
		writeTrialsFile(t, dir, whole[:size])
		killed, err := reports.LoadRun(dir)
		check(t, err)
		w, done, err := reports.Resume(dir, run.Manifests[0])
		check(t, err)
		if want := bytes.Count(whole[:min(size+1, len(whole))], []byte("\n")); len(done) != want || len(killed.Trials) != want {
			t.Errorf("cut at %d: resumed %d trials and loaded %d, want %d", size, len(done), len(killed.Trials), want)
		}
		for _, trial := range run.Trials[len(done):] {
			check(t, w.Append(trial))
		}
		check(t, w.Close())
		if !bytes.Equal(readTrialsFile(t, dir), whole) {
			t.Errorf("cut at %d: the resumed file differs", size)
		}
	}
}

func TestResumeRefusesAnotherScenario(t *testing.T) {
	dir := fixture.Save(t, ringRun(5))
	for want, change := range map[string]func(*reports.Manifest){
		"seed is 1 in one and 2": func(m *reports.Manifest) { m.Seed = 2 },
		"planned with 3":         func(m *reports.Manifest) { m.Trials = 2 },
		`["bully"] in the other`: func(m *reports.Manifest) { m.Scenario = json.RawMessage(`{"workloads":["bully"]}`) },
		"setting workloads differs": func(m *reports.Manifest) {
			m.Scenario = json.RawMessage(`{"workloads":["` + strings.Repeat("w", 100) + `"]}`)
		},
		"shard 0/1, not 1/2":  func(m *reports.Manifest) { m.Shard = &reports.Shard{Index: 1, Count: 2} },
		"kernel network, not": func(m *reports.Manifest) { m.Cells[0].Network = "userspace" },
		"has the cell":        func(m *reports.Manifest) { m.Cells[0].Params["timeout"] = "1s" },
		"1 cells, not 0":      func(m *reports.Manifest) { m.Cells = nil },
	} {
		m := ringRun(5).Manifests[0]
		change(&m)
		_, _, err := reports.Resume(dir, m)
		wantError(t, err, want)
	}
}

func TestResumeNamesAnEditedFile(t *testing.T) {
	run := ringRun(5)
	run.Manifests[0].Scenario = json.RawMessage(`{"defaults":{"ring":{"lap-timeout":"1s"}},"files":{"rtt.csv":"0,40"}}`)
	dir, m := fixture.Save(t, run), run.Manifests[0]
	m.Scenario = json.RawMessage(`{"defaults":{"ring":{"lap-timeout":"2s"}},"files":{"rtt.csv":"0,80"}}`)
	_, _, err := reports.Resume(dir, m)
	wantError(t, err, "the file rtt.csv has changed")
}

func TestARunLeavesOtherPeoplesFilesAlone(t *testing.T) {
	m := ringRun(5).Manifests[0]
	for _, name := range []string{"report.html", "metrics.prom", "traces/a.json", "perfetto/a.json", "profiles/orchestrator.pprof"} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		check(t, os.WriteFile(path, []byte("mine"), 0o666))
		top, _, _ := strings.Cut(name, "/")
		_, err := reports.Create(dir, m)
		wantError(t, err, "would write over its "+top)
		_, _, err = reports.Resume(dir, m)
		wantError(t, err, "would write over its "+top)
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("a refused folder now holds %v", entries)
		}
	}
}

func TestResumeElsewhereMixesHosts(t *testing.T) {
	run := ringRun(5)
	run.Trials = run.Trials[:1]
	dir, m := fixture.Save(t, run), run.Manifests[0]
	m.Host.Name = "beta"
	w, _, err := reports.Resume(dir, m)
	check(t, err)
	check(t, w.Close())
	loaded, err := reports.LoadRun(dir)
	check(t, err)
	wantWarning(t, loaded, "alpha (Some CPU, 2 cores), beta")
}

// A limit on file size fails a write half way, as a full disk does.
func TestFullDisk(t *testing.T) {
	run, dir := ringRun(5), t.TempDir()
	w, err := reports.Create(dir, run.Manifests[0])
	check(t, err)
	defer w.Close()
	check(t, w.Append(run.Trials[0]))
	before := readTrialsFile(t, dir)

	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(len(before)) + 20, Max: limit.Max}))
	err = w.Append(run.Trials[1])
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))

	wantError(t, err, "the disk is full")
	if !bytes.Equal(before, readTrialsFile(t, dir)) {
		t.Error("half a line was left behind")
	}
}

func TestTracesAreStoredOnceEach(t *testing.T) {
	run, dir := ringRun(5), t.TempDir()
	w, err := reports.Create(dir, run.Manifests[0])
	check(t, err)
	defer w.Close()
	trace := reports.Trace{Cell: run.Trials[0].Cell, Processes: 5, Messages: []reports.Message{{From: 1, To: 2}}}
	check(t, w.SaveTrace(reports.Trace{Cell: trace.Cell}))
	check(t, w.SaveTrace(trace))
	traces, err := reports.LoadTraces(dir, dir, fixture.Save(t, run))
	check(t, err)
	if !reflect.DeepEqual(traces, []reports.Trace{trace}) {
		t.Errorf("got %+v", traces)
	}
}

package reports_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

func wantWarning(t *testing.T, run *reports.Run, text string) {
	t.Helper()
	if !slices.ContainsFunc(run.Warnings, func(w string) bool { return strings.Contains(w, text) }) {
		t.Errorf("no warning has %q: %q", text, run.Warnings)
	}
}

func shard(index, count int) *reports.Run {
	run := ringRun(5 + index)
	run.Manifests[0].Shard = &reports.Shard{Index: index, Count: count}
	return run
}

func TestShardsMergeInOrder(t *testing.T) {
	empty := shard(2, 3)
	empty.Manifests[0].Cells, empty.Trials = nil, nil
	parent := t.TempDir()
	for i, run := range []*reports.Run{empty, shard(1, 3), shard(0, 3)} {
		check(t, os.Rename(fixture.Save(t, run), filepath.Join(parent, strconv.Itoa(i))))
	}
	merged, err := reports.LoadRun(parent)
	check(t, err)
	if want := slices.Concat(shard(0, 3).Trials, shard(1, 3).Trials); !reflect.DeepEqual(merged.Trials, want) || merged.Warnings != nil {
		t.Errorf("got %d trials and warnings %q", len(merged.Trials), merged.Warnings)
	}
}

func TestMergeNamesWhatIsAmiss(t *testing.T) {
	odd := shard(2, 4)
	odd.Manifests[0].Host.Name, odd.Manifests[0].Version = "beta", "v2"
	odd.Trials = odd.Trials[:2]
	merged, err := reports.LoadRun(fixture.Save(t, shard(0, 4)), fixture.Save(t, odd))
	check(t, err)
	for _, want := range []string{"missing shards: 1/4, 3/4", "missing 1 of its 3 trials", "mixed hosts", "v1, v2"} {
		wantWarning(t, merged, want)
	}
}

func TestNoTrialCountsTwice(t *testing.T) {
	dir := fixture.Save(t, ringRun(5))
	merged, err := reports.LoadRun(dir, dir, fixture.Save(t, shard(0, 2)))
	check(t, err)
	if len(merged.Trials) != 3 || len(merged.Warnings) != 2 {
		t.Errorf("got %d trials and warnings %q", len(merged.Trials), merged.Warnings)
	}
	wantWarning(t, merged, "repeats 3 trials")
}

func TestScenariosAndBackendsAreNeverPooled(t *testing.T) {
	dir, reseeded := fixture.Save(t, ringRun(5)), ringRun(5)
	reseeded.Manifests[0].Seed = 2
	_, err := reports.LoadRun(dir, fixture.Save(t, reseeded))
	wantError(t, err, "different scenarios (seed is 1 in one and 2 in the other)")

	cell := fixture.Cell("ring", 5, "tcp")
	cell.Network = "userspace"
	merged, err := reports.LoadRun(dir, fixture.Save(t, fixture.Run(fixture.Elections(cell, 1))))
	check(t, err)
	wantWarning(t, merged, "mixed backends")
	wantWarning(t, merged, "different scenarios")
	if len(merged.Trials) != 4 {
		t.Errorf("got %d trials", len(merged.Trials))
	}
}

func TestLoadRefusesWhatItCannotTrust(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"manifest.json", `{"format":2,"cells":"a new shape"}`, "has format 2"},
		{"manifest.json", `{"name":"another tool"}`, "not a lossybench manifest"},
		{"manifest.json", `{"format":1`, "is damaged"},
		{"trials.jsonl", "\n{\"workload\":\n{}\n", "trials.jsonl:2 is damaged"},
		{"trials.jsonl", `{"workload":"ring","status":"fine"}`, `unknown status "fine"`},
		{"trials.jsonl", `{"workload":"ftps","status":"ok","histogram":{"values_ns":[1]}}`, "histogram"},
		{"trials.jsonl", `{"workload":"ring","status":"ok","latency_ns":-1}`, "negative"},
	} {
		dir := fixture.Save(t, ringRun(5))
		check(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.content), 0o666))
		_, err := reports.LoadRun(dir)
		wantError(t, err, c.want)
	}
	_, err := reports.LoadRun(t.TempDir())
	wantError(t, err, "is not a result folder")
}

// Package compatibility_test holds today's code to what the release wrote.
//
// For each scenario NAME.yaml in testdata, a release's binary wrote the result
// folder NAME, and reported it as NAME.json and NAME.csv. The folders programs and
// maelstrom are only read, since their scenarios need more than Go. Only the host's name,
// its kernel's suffix and paths were edited. Never make these files again.
package compatibility_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/table"
)

func TestMain(m *testing.M) {
	mine := trialtest.Relay()
	mine.Name = "maelstrom-broadcast"
	bench.Init(mine)
	m.Run()
}

func TestAUsersWorkloadReplacesTheBuiltInOneOfItsName(t *testing.T) {
	run, err := bench.Run(t.Context(), bench.Scenario{Workloads: []string{"maelstrom-broadcast"}, Nodes: []int{3}, Trials: 1})
	check(t, err)
	if got := run.Trials[0].Messages; got["token"] != 2 {
		t.Errorf("the nodes sent %v, want the relay's two tokens", got)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachFolder(t *testing.T, test func(t *testing.T, folder string, stored *reports.Run), more ...string) {
	for _, name := range append(more, "election", "ftps", "fault", "matrix", "timeout", "outage", "virtual") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			folder := filepath.Join("testdata", name)
			stored, err := reports.LoadRun(folder)
			check(t, err)
			test(t, folder, stored)
		})
	}
}

func TestStoredResultsReportTheSameValues(t *testing.T) {
	eachFolder(t, func(t *testing.T, folder string, stored *reports.Run) {
		for format, flatten := range map[string]func(*testing.T, []byte) map[string]string{"json": jsonValues, "csv": csvValues} {
			var today bytes.Buffer
			check(t, table.Write(&today, stored, table.Options{Format: format}))
			released, err := os.ReadFile(folder + "." + format)
			check(t, err)
			got, want := flatten(t, today.Bytes()), flatten(t, released)
			if len(want) < len(stored.Trials) {
				t.Fatalf("%s.%s holds only %v", folder, format, want)
			}
			for path, value := range want {
				// The release left the time of a trial that timed out empty.
				isNowInfinite := format == "csv" && value == "" && got[path] == "Inf"
				if got[path] != value && !isNowInfinite && !isReplacedInterval(path, got) && !isEchoThroughput(path, got) {
					t.Errorf("%s %s was %q, and is now %q", format, path, value, got[path])
				}
			}
		}
	}, "programs", "maelstrom")
}

// isEchoThroughput is true of a figure that the next test covers.
func isEchoThroughput(path string, today map[string]string) bool {
	cell, _, _ := strings.Cut(path, "].")
	_, row, _ := strings.Cut(path, " in ")
	return strings.Contains(path, "throughput") && (today[cell+"].workload"] == "echo" || today["workload in "+row] == "echo")
}

// Two nodes each had 100 round trips a second, which the release stored as the throughput.
func TestStoredEchoThroughputIsThatOfAllNodes(t *testing.T) {
	stored, err := reports.LoadRun("testdata/virtual")
	check(t, err)
	if got := stored.Trials[0]; got.Workload != "echo" || got.Throughput != 200 || got.ByteThroughput != 200*128 {
		t.Errorf("got %+v", got.Load)
	}
}

// isReplacedInterval is true of an end of the interval of a mean, a percentile or
// an exact figure. The release's intervals of these did not cover the truth.
func isReplacedInterval(path string, today map[string]string) bool {
	figure, _, isEnd := strings.Cut(path, ".interval[")
	return isEnd && (today[figure+".exact"] == "true" || strings.HasSuffix(figure, ".mean_ns") || strings.HasSuffix(figure, ".p99_ns"))
}

// jsonValues lists the leaves of a document by their paths.
func jsonValues(t *testing.T, text []byte) map[string]string {
	var document any
	check(t, json.Unmarshal(text, &document))
	values := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, field := range value {
				walk(path+"."+key, field)
			}
		case []any:
			for i, item := range value {
				walk(fmt.Sprintf("%s[%d]", path, i), item)
			}
		default:
			values[path] = fmt.Sprint(value)
		}
	}
	walk("", document)
	return values
}

func csvValues(t *testing.T, text []byte) map[string]string {
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	check(t, err)
	values := map[string]string{}
	for i, row := range rows {
		for column, value := range row {
			values[fmt.Sprintf("%s in row %d", rows[0][column], i)] = value
		}
	}
	return values
}

// sameChoices overlooks the values that a scenario leaves to the release that runs it.
func sameChoices(old, today reports.Cell) bool {
	old.Params = maps.Clone(old.Params)
	for _, name := range today.Derived {
		old.Params[name] = today.Params[name]
	}
	// Today's results leave out a parameter that has no effect, such as the density of a tree.
	for _, name := range []string{"density", "popularity"} {
		if today.Params[name] == "" {
			delete(old.Params, name)
		}
	}
	return old.Key() == today.Key()
}

func skipRealTimeIfShort(t *testing.T, stored *reports.Run) {
	if testing.Short() && stored.Trials[0].Network == "userspace" {
		t.Skip("it runs many trials in real time")
	}
}

func TestStoredScenariosAndManifestsStillRun(t *testing.T) {
	eachFolder(t, func(t *testing.T, folder string, stored *reports.Run) {
		skipRealTimeIfShort(t, stored)
		for _, file := range []string{folder + ".yaml", filepath.Join(folder, "manifest.json")} {
			scenario := bench.Scenario{File: file}
			if stored.Trials[0].Network != "sim" {
				scenario.Trials = 1
			}
			run, err := bench.Run(t.Context(), scenario)
			if run == nil || len(run.Manifests[0].Cells) != len(stored.Manifests[0].Cells) || len(run.Trials) == 0 {
				t.Fatalf("%s: got %+v, %v", file, run, err)
			}
			for _, got := range run.Trials {
				i := slices.IndexFunc(stored.Trials, func(old reports.Trial) bool { return old.Number == got.Number && sameChoices(old.Cell, got.Cell) })
				if i < 0 {
					t.Fatalf("%s: the release ran no trial %d of %+v", file, got.Number, got.Cell)
				}
				want := stored.Trials[i]
				if filepath.Ext(file) == ".json" && got.Key() != want.Key() {
					t.Errorf("%s: got the parameters %v, want the stored %v", file, got.Params, want.Params)
				}
				if got.Status != want.Status || got.Seed != want.Seed {
					t.Errorf("%s: got %s (%s) with the seed %d, want %s with %d", file, got.Status, got.Error, got.Seed, want.Status, want.Seed)
				}
				if got.Network == "sim" && (!reflect.DeepEqual(got.Latency, want.Latency) || !reflect.DeepEqual(got.Messages, want.Messages)) {
					t.Errorf("%s: the simulator gave %+v, and now gives %+v", file, want.Result, got.Result)
				}
			}
		}
	})
}

func TestStoredRunsResume(t *testing.T) {
	eachFolder(t, func(t *testing.T, folder string, stored *reports.Run) {
		skipRealTimeIfShort(t, stored)
		root := t.TempDir()
		check(t, os.CopyFS(filepath.Join(root, "testdata"), os.DirFS("testdata")))
		copied := filepath.Join(root, folder)
		file := copied + ".yaml"
		text, err := os.ReadFile(file)
		check(t, err)
		check(t, os.WriteFile(file, append(text, "\nresume: true\n"...), 0o666))
		manifest := stored.Manifests[0]
		run, err := bench.Run(t.Context(), bench.Scenario{File: file, Out: copied, Trials: manifest.Trials + 1})
		if run == nil || len(run.Trials) != len(stored.Trials)+len(manifest.Cells) {
			t.Fatalf("got %+v, %v; want one more trial of each cell", run, err)
		}
	})
}

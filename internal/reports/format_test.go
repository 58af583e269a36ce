package reports_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/lossybench/lossybench/internal/reports"
)

// format1 is a real run's folder. Never make it again: it stands for users' results.
const format1 = "testdata/format1"

func TestFormat1OpensWithEveryField(t *testing.T) {
	run, err := reports.LoadRun(format1)
	check(t, err)
	traces, err := reports.LoadTraces(format1)
	check(t, err)
	if len(run.Trials) != 18 || len(traces) != 1 || run.Warnings != nil {
		t.Fatalf("got %d trials, %d traces and the warnings %q", len(run.Trials), len(traces), run.Warnings)
	}
	read := func(pattern string) []byte {
		paths, _ := filepath.Glob(filepath.Join(format1, pattern))
		content, err := os.ReadFile(paths[0])
		check(t, err)
		return bytes.TrimSpace(content)
	}
	wantKept(t, "manifest", read("manifest.json"), run.Manifests[0])
	wantKept(t, "trace", read("traces/*"), traces[0])
	for i, line := range bytes.Split(read("trials.jsonl"), []byte("\n")) {
		wantKept(t, fmt.Sprint("line ", i+1), line, run.Trials[i])
	}
}

// wantKept checks that what was loaded has every stored field, with its value. It may have more.
func wantKept(t *testing.T, name string, stored []byte, loaded any) {
	t.Helper()
	again, err := json.Marshal(loaded)
	check(t, err)
	var want, got any
	check(t, json.Unmarshal(stored, &want))
	check(t, json.Unmarshal(again, &got))
	var walk func(path string, want, got any)
	walk = func(path string, want, got any) {
		wantFields, isObject := want.(map[string]any)
		gotFields, _ := got.(map[string]any)
		wantItems, _ := want.([]any)
		gotItems, _ := got.([]any)
		switch {
		case isObject:
			for key, field := range wantFields {
				walk(path+"."+key, field, gotFields[key])
			}
		case wantItems != nil && len(wantItems) == len(gotItems):
			for i, item := range wantItems {
				walk(fmt.Sprintf("%s[%d]", path, i), item, gotItems[i])
			}
		case !reflect.DeepEqual(want, got):
			t.Errorf("%s was stored as %v and is read as %v", path, want, got)
		}
	}
	walk(name, want, got)
}

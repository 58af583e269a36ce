package reports

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A Trace is every message of one trial. Times count from the trial's start.
type Trace struct {
	Cell
	Number int `json:"trial"`
	// Name is [Trial.Name].
	Name string `json:"name,omitempty"`
	// Processes is the number of lanes: nodes 1..Processes.
	Processes int       `json:"processes"`
	Messages  []Message `json:"messages"`
	Marks     []Mark    `json:"marks"`
	Faults    []Fault   `json:"faults,omitempty"`
	// Truncated says that a node sent or received more than a trace holds.
	Truncated bool `json:"truncated,omitempty"`
	// Path is nil unless one chain of messages and timers set the trial's latency.
	Path *Path `json:"path,omitempty"`
	// Drops lists the dropped packets, and DropsTruncated says that later ones may be missing.
	Drops          []Packet `json:"drops,omitempty"`
	DropsTruncated bool     `json:"drops_truncated,omitempty"`
}

// SaveTrace stores a trace, in place of any earlier one of the same trial.
func (w *Writer) SaveTrace(t Trace) error {
	name := t.Name
	if !filepath.IsLocal(name) {
		cell := sha256.Sum256([]byte(t.Key()))
		name = fmt.Sprintf("%x-%d", cell[:8], t.Number)
	}
	path := filepath.Join(w.dir, tracesDir, name+".json")
	data, err := json.Marshal(t)
	if err != nil {
		return fmt.Errorf("encoding a trace: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return w.explain(err)
	}
	return w.explain(replaceFile(path, data))
}

// LoadTraces reads the traces in the folders that [LoadRun] would read, in order
// of workload, size, transport and trial. A run without traces is no error.
func LoadTraces(dirs ...string) ([]Trace, error) {
	folders, err := resultFolders(dirs)
	if err != nil {
		return nil, err
	}
	var traces []Trace
	type trialKey struct {
		cell   string
		number int
	}
	seen := map[trialKey]bool{}
	for _, folder := range folders {
		paths, err := traceFiles(filepath.Join(folder, tracesDir))
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			var trace Trace
			if err := json.Unmarshal(data, &trace); err != nil {
				return nil, fmt.Errorf("%s is damaged: %w", path, err)
			}
			// A file without a workload is a user's, such as an export.
			if key := (trialKey{trace.Key(), trace.Number}); trace.Workload != "" && !seen[key] {
				traces, seen[key] = append(traces, trace), true
			}
		}
	}
	slices.SortStableFunc(traces, func(a, b Trace) int {
		return cmp.Or(cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.Nodes, b.Nodes),
			cmp.Compare(a.Transport, b.Transport), cmp.Compare(a.Number, b.Number))
	})
	return traces, nil
}

// traceFiles finds nothing in a folder that does not exist.
func traceFiles(dir string) (paths []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(path) == ".json" {
			paths = append(paths, filepath.Join(dir, path))
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading %s: %w", dir, err)
	}
	return paths, nil
}

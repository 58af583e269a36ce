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
	"time"
)

// A Trace is every message of one trial. Times count from the trial's start.
type Trace struct {
	Cell
	Number int `json:"trial"`
	// Processes is the number of lanes: nodes 1..Processes.
	Processes int            `json:"processes"`
	Messages  []TraceMessage `json:"messages"`
	Marks     []TraceMark    `json:"marks"`
	Faults    []Fault        `json:"faults,omitempty"`
	// Truncated says that a node sent or received more than a trace holds.
	Truncated bool `json:"truncated,omitempty"`
}

// A TraceMessage is one message's flight.
type TraceMessage struct {
	From       int           `json:"from"`
	To         int           `json:"to"`
	Type       string        `json:"type"`
	Background bool          `json:"background,omitempty"`
	Bytes      int           `json:"bytes"`
	Sent       time.Duration `json:"sent_ns"`
	// Received is nil for a message that never arrived.
	Received *time.Duration `json:"received_ns,omitempty"`
	// Critical puts the message on the chain that led to the trial's end.
	Critical bool `json:"critical,omitempty"`
}

// A TraceMark is a moment of one node, such as a new view or leader.
type TraceMark struct {
	Node  int           `json:"node"`
	At    time.Duration `json:"at_ns"`
	Label string        `json:"label"`
}

// SaveTrace stores a trace, in place of any earlier one of the same trial.
func (w *Writer) SaveTrace(t Trace) error {
	dir := filepath.Join(w.dir, tracesDir)
	data, err := json.Marshal(t)
	if err != nil {
		return fmt.Errorf("encoding a trace: %w", err)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return w.explain(err)
	}
	cell := sha256.Sum256([]byte(t.Key()))
	return w.explain(replaceFile(filepath.Join(dir, fmt.Sprintf("%x-%d.json", cell[:8], t.Number)), data))
}

// LoadTraces reads the traces in the folders that [LoadRun] would read, in order
// of workload, size, transport and trial. A run without traces is no error.
func LoadTraces(dirs ...string) ([]Trace, error) {
	folders, err := resultFolders(dirs)
	if err != nil {
		return nil, err
	}
	var traces []Trace
	seen := map[string]bool{}
	for _, folder := range folders {
		entries, err := os.ReadDir(filepath.Join(folder, tracesDir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) != ".json" || seen[entry.Name()] {
				continue
			}
			seen[entry.Name()] = true
			path := filepath.Join(folder, tracesDir, entry.Name())
			data, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			var trace Trace
			if err := json.Unmarshal(data, &trace); err != nil {
				return nil, fmt.Errorf("%s is damaged: %w", path, err)
			}
			if trace.Workload != "" { // anything else is a user's file, such as an export
				traces = append(traces, trace)
			}
		}
	}
	slices.SortStableFunc(traces, func(a, b Trace) int {
		return cmp.Or(cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.Nodes, b.Nodes),
			cmp.Compare(a.Transport, b.Transport), cmp.Compare(a.Number, b.Number))
	})
	return traces, nil
}

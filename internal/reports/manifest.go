package reports

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Format is the version of the result files that this release writes.
const Format = 1

// The entries of a result folder that this package owns.
const (
	manifestFile = "manifest.json"
	trialsFile   = "trials.jsonl"
	tracesDir    = "traces"
)

// A Manifest is manifest.json: what a run set out to do, and where.
type Manifest struct {
	Format int `json:"format"`
	// Name is the scenario's name, if it has one.
	Name string `json:"name,omitempty"`
	// Version is that of lossybench.
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	// Command is the command line that started the run.
	Command []string `json:"command,omitempty"`
	Seed    uint64   `json:"seed"`
	// Trials is the number planned for each cell.
	Trials int `json:"trials"`
	// Timeout is the longest that any trial may take.
	Timeout time.Duration `json:"timeout_ns"`
	// Cells lists the cells that this run, or this shard of it, plans.
	Cells []Cell `json:"cells"`
	// CellTimeouts has the timeout of each of Cells, unless all have Timeout.
	CellTimeouts []time.Duration `json:"cell_timeouts_ns,omitempty"`
	// Metrics describes the figures that the workloads declare, and BuiltInMetrics
	// those of the release that started the run.
	Metrics        []Metric `json:"metrics,omitempty"`
	BuiltInMetrics []Metric `json:"built_in_metrics,omitempty"`
	// Expect lists the conditions that each trial is judged by.
	Expect []string `json:"expect,omitempty"`
	// Search is nil unless a search chose the cells. Trials is then 0, since each cell has its own number.
	Search *Search `json:"search,omitempty"`
	// Code identifies the programs that ran. It is empty in results from before it was recorded.
	Code []CodeFile `json:"code,omitempty"`
	// Shard is nil unless the sweep was split.
	Shard *Shard `json:"shard,omitempty"`
	Host  Host   `json:"host"`
	// Resumed lists each time that the run was taken up again.
	Resumed []Resumption `json:"resumed,omitempty"`
	// Scenario is the resolved scenario, enough to run it again. It is the same
	// in all shards of a sweep.
	Scenario json.RawMessage `json:"scenario"`
	// Dir is the folder that [LoadRun] read. It is not stored.
	Dir string `json:"-"`
}

// TimeoutOf returns the limit on each trial of the cell at an index of Cells.
func (m Manifest) TimeoutOf(cell int) time.Duration {
	if cell < len(m.CellTimeouts) {
		return m.CellTimeouts[cell]
	}
	return m.Timeout
}

// A Resumption says when, where and by which release a run was continued.
type Resumption struct {
	Started time.Time `json:"started"`
	Version string    `json:"version"`
	Host    Host      `json:"host"`
}

// A Shard is part Index, from 0, of Count.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Host describes the machine that ran the trials.
type Host struct {
	Name   string `json:"name"`
	OS     string `json:"os"`
	Arch   string `json:"arch"`
	Kernel string `json:"kernel"`
	CPU    string `json:"cpu"`
	Cores  int    `json:"cores"`
	Memory int64  `json:"memory_bytes"`
	Go     string `json:"go"`
}

// ReadManifest reads the manifest of one result folder, and refuses a newer format.
func ReadManifest(dir string) (Manifest, error) {
	path := filepath.Join(dir, manifestFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return Manifest{}, err
	}
	// The format comes first, since a later one may change any other field.
	var head struct {
		Format int `json:"format"`
	}
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return Manifest{}, fmt.Errorf("%s is damaged: %w", path, err)
	case head.Format < 1:
		return Manifest{}, fmt.Errorf("%s is not a lossybench manifest: it names no format", path)
	case head.Format > Format:
		return Manifest{}, fmt.Errorf("%s has format %d, and this lossybench reads up to format %d: use a newer release",
			path, head.Format, Format)
	}
	m := Manifest{Dir: dir}
	if err := json.Unmarshal(data, &m); err != nil {
		return Manifest{}, fmt.Errorf("%s is damaged: %w", path, err)
	}
	for _, c := range m.Cells {
		c.upgradeEcho()
	}
	return m, nil
}

// filesKey is the part of a scenario that holds the text of its input files, by name.
const filesKey = "files"

// scenarioFields flattens what a run was asked to do into text by name, so
// that spacing and the order of keys make no difference. Nested names are
// joined with dots.
func (m Manifest) scenarioFields() map[string]string {
	var scenario map[string]any
	decoder := json.NewDecoder(bytes.NewReader(m.Scenario))
	decoder.UseNumber() // a seed does not fit a float
	fields := map[string]string{}
	if decoder.Decode(&scenario) != nil && string(m.Scenario) != "null" {
		fields["scenario"] = string(m.Scenario)
	}
	flatten(fields, "", scenario)
	// Each host may keep a scenario's programs in another folder.
	maps.DeleteFunc(fields, func(name, _ string) bool {
		return strings.HasPrefix(name, "programs.") && strings.HasSuffix(name, ".dir") && strings.Count(name, ".") == 2
	})
	// Earlier manifests lack this default. The cells have it, once they are upgraded.
	delete(fields, "defaults.echo.op-rate")
	fields["seed"] = strconv.FormatUint(m.Seed, 10)
	fields["trials"] = strconv.Itoa(m.Trials)
	return fields
}

func flatten(fields map[string]string, prefix string, object map[string]any) {
	for name, value := range object {
		if nested, ok := value.(map[string]any); ok {
			flatten(fields, prefix+name+".", nested)
		} else {
			text, _ := json.Marshal(value) // it was just decoded
			fields[prefix+name] = string(text)
		}
	}
}

// scenarioDifference names one setting in which two runs differ, or is empty
// for two parts of one sweep. It overlooks the ignored settings.
func scenarioDifference(a, b Manifest, ignored ...string) string {
	first, second := a.scenarioFields(), b.scenarioFields()
	all := maps.Clone(first)
	maps.Copy(all, second)
	differing := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool {
		return first[name] == second[name] || slices.Contains(ignored, name)
	})
	if len(differing) == 0 {
		return ""
	}
	for _, name := range differing {
		if file, isFile := strings.CutPrefix(name, filesKey+"."); isFile && first[name] != "" && second[name] != "" {
			return fmt.Sprintf("the file %s has changed", file)
		}
	}
	// The defaults and the set of files follow from the other settings, so those explain more.
	name := differing[max(0, slices.IndexFunc(differing, func(name string) bool {
		return !strings.HasPrefix(name, "defaults.") && !strings.HasPrefix(name, filesKey+".")
	}))]
	const longestValue = 80
	if max(len(first[name]), len(second[name])) > longestValue {
		return "the setting " + name + " differs"
	}
	return fmt.Sprintf("%s is %s in one and %s in the other", name, cmp.Or(first[name], "unset"), cmp.Or(second[name], "unset"))
}

// shardName is the shard as --shard takes it.
func (m Manifest) shardName() string {
	if m.Shard == nil {
		return "0/1"
	}
	return fmt.Sprintf("%d/%d", m.Shard.Index, m.Shard.Count)
}

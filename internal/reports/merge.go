package reports

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// longestList bounds the names in one warning.
const longestList = 20

// A sweep is the manifests of one scenario.
type sweep []Manifest

func (s sweep) sort() {
	index := func(m Manifest) int { return cmp.Or(m.Shard, &Shard{}).Index }
	slices.SortStableFunc(s, func(a, b Manifest) int { return index(a) - index(b) })
}

// A merger gathers folders into a Run.
type merger struct {
	Run
	cells map[string]*storedCell
	// pool lets the sweeps, which differ in their seeds, share cells.
	pool bool
}

type storedCell struct {
	// Cell is shared by all its trials, which saves a map for each.
	Cell
	// sweep and folder are where the cell was first seen. The second indexes Manifests.
	sweep, folder int
	numbers       map[int]bool
}

func (g *merger) warn(format string, args ...any) {
	g.Warnings = append(g.Warnings, fmt.Sprintf(format, args...))
}

func (g *merger) warnOfGap(format string, args ...any) {
	g.warn(format, args...)
	g.gaps = append(g.gaps, fmt.Sprintf(format, args...))
}

func (g *merger) read(m Manifest, sweepIndex int) error {
	file, err := os.Open(filepath.Join(m.Dir, trialsFile))
	if err != nil {
		return err
	}
	defer file.Close()
	g.Manifests = append(g.Manifests, m)

	var clash *storedCell
	store := func(c Cell) *storedCell {
		key := c.Key()
		if g.pool {
			key += fmt.Sprint(m.Seed)
		}
		stored := g.cells[key]
		if stored == nil {
			stored = &storedCell{Cell: c, sweep: sweepIndex, folder: len(g.Manifests) - 1, numbers: map[int]bool{}}
			g.cells[key] = stored
		}
		if stored.sweep != sweepIndex {
			clash = stored
		}
		return stored
	}
	for _, cell := range m.Cells {
		store(cell)
	}
	repeats := 0
	end, err := readTrials(file, func(t Trial) {
		stored := store(t.Cell)
		if stored.numbers[t.Number] {
			repeats++
			return
		}
		stored.numbers[t.Number] = true
		t.Cell = stored.Cell
		g.Trials = append(g.Trials, t)
	})
	if err != nil {
		return err
	}
	if clash != nil {
		other, advice := g.Manifests[clash.folder], "report each alone, or use compare"
		if checkPool([]sweep{{other}, {m}}) == nil {
			advice = "add --pool to pool their trials, " + advice
		}
		return fmt.Errorf("%s and %s measure the same cell under different scenarios (%s), so they cannot be merged: %s",
			other.Dir, m.Dir, scenarioDifference(other, m), advice)
	}
	if end.torn {
		g.warn("%s ends in an unfinished line, which is left out", file.Name())
	}
	if repeats > 0 {
		g.warn("%s repeats %d trials that were already read, and each counts once; to set two runs side by side, use compare",
			m.Dir, repeats)
	}
	return nil
}

// warnOfMissingShards is content with any one complete way to split the sweep.
func (g *merger) warnOfMissingShards(s sweep) {
	present := map[int]map[int]bool{}
	for _, m := range s {
		shard := cmp.Or(m.Shard, &Shard{Count: 1})
		if present[shard.Count] == nil {
			present[shard.Count] = map[int]bool{}
		}
		present[shard.Count][shard.Index] = true
		if len(present[shard.Count]) >= shard.Count {
			return
		}
	}
	count := s[0].Shard.Count
	var missing []string
	for i := 0; i < count && len(missing) <= longestList; i++ {
		if !present[count][i] {
			missing = append(missing, fmt.Sprintf("%d/%d", i, count))
		}
	}
	g.warnOfGap("missing shards: %s", list(missing))
}

func (g *merger) warnOfMissingTrials() {
	stored, cells := make([]int, len(g.Manifests)), make([]int, len(g.Manifests))
	for _, cell := range g.cells {
		stored[cell.folder] += len(cell.numbers)
		cells[cell.folder]++
	}
	for i, m := range g.Manifests {
		if m.Search != nil && m.Search.Outcome == SearchUnfinished {
			g.warnOfGap("the search in %s is still running, or --resume will finish it", m.Dir)
		}
		if planned := cells[i] * m.Trials; stored[i] < planned {
			g.warnOfGap("%s is missing %d of its %d trials: it is still running, or --resume will finish it",
				m.Dir, planned-stored[i], planned)
		}
	}
}

func (g *merger) warnOfMixtures(sweeps []sweep) {
	var scenarios, hosts, versions, backends []string
	for _, s := range sweeps {
		scenarios = append(scenarios, s[0].Dir)
	}
	descriptions := map[string][]string{}
	for _, m := range g.Manifests {
		for _, metric := range m.Metrics {
			descriptions[metric.Name] = append(descriptions[metric.Name], fmt.Sprintf("%+v", metric))
		}
		for _, part := range append([]Resumption{{Version: m.Version, Host: m.Host}}, m.Resumed...) {
			hosts = append(hosts, fmt.Sprintf("%s (%s, %d cores)", part.Host.Name, part.Host.CPU, part.Host.Cores))
			versions = append(versions, part.Version)
		}
	}
	for _, cell := range g.cells {
		backends = append(backends, cell.Network)
	}
	mixed := func(format string, names []string) {
		slices.Sort(names)
		if names = slices.Compact(names); len(names) > 1 {
			g.warn(format, list(names))
		}
	}
	if !g.pool {
		mixed("different scenarios, whose trials were not interleaved: %s", scenarios)
	}
	for _, name := range slices.Sorted(maps.Keys(descriptions)) {
		mixed("mixed descriptions of one metric, of which the first folder's is used: %s", descriptions[name])
	}
	mixed("mixed hosts, so rows may differ by machine: %s", hosts)
	mixed("mixed versions of lossybench: %s", versions)
	mixed("mixed backends, which are kept in separate rows: %s", backends)
}

func list(names []string) string {
	if len(names) > longestList {
		return strings.Join(names[:longestList], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}

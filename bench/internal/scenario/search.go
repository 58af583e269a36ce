package scenario

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/reports"
)

// searchedKey names, in a manifest, the setting that a search varied.
const searchedKey = "searched"

// Varying returns the draft with the values that a search has chosen for a key or a
// parameter. With the prefix "set.", the name is a parameter's even if a key has it too.
func (d *Draft) Varying(name string, chosen []string) *Draft {
	varied := *d
	varied.flags.values, varied.flags.params = maps.Clone(d.flags.values), maps.Clone(d.flags.params)
	name, isParam := strings.CutPrefix(normalKey(name), "set.")
	at := value{where: "--vary " + name}
	into := &varied.flags.params
	key, isKey := findKey(Keys(), name)
	if isKey && !isParam {
		into = &varied.flags.values
		if key.Form != Axis {
			varied.err = cmp.Or(d.err, at.errorf("only nodes, link settings, message-cost, sync-time and parameters can vary"))
		}
	}
	if (*into)[name] != nil {
		varied.err = cmp.Or(varied.err, at.errorf("another flag also sets %s: leave that flag out", name))
	}
	var values []value
	for _, at.text = range chosen {
		values = append(values, at)
	}
	put(into, name, values)
	varied.searched = name
	return &varied
}

// ResumedSearch returns the search in the folder that the draft resumes, or nil.
func (d *Draft) ResumedSearch() *reports.Search {
	s, err := d.readSingles()
	if err != nil || !s.Resume {
		return nil
	}
	manifest, _ := reports.ReadManifest(s.Out) // A folder that cannot be read is new, or is reported when it is opened.
	return manifest.Search
}

func (d *Draft) readSearched(e entry) error {
	v, err := d.one(e.key, e.tree)
	d.searched = v.text
	return err
}

// orderAsSearched makes the searched setting the slowest axis, so that a further value changes
// no cell's index.
func (d *Draft) orderAsSearched(cells []Cell) {
	if d.searched == "" {
		return
	}
	var values []Setting
	for i, c := range cells {
		at := slices.IndexFunc(c.Varying, func(s Setting) bool { return s.Key == d.searched })
		if at < 0 {
			continue
		}
		if !slices.Contains(values, c.Varying[at]) {
			values = append(values, c.Varying[at])
		}
		cells[i].Searched = slices.Index(values, c.Varying[at])
	}
	slices.SortStableFunc(cells, func(a, b Cell) int { return a.Searched - b.Searched })
	groups := map[[2]int]int{}
	for i, c := range cells {
		group := [2]int{c.Searched, c.Group}
		if _, numbered := groups[group]; !numbered {
			groups[group] = len(groups)
		}
		cells[i].Index, cells[i].Group = i, groups[group]
	}
}

// SeedNumber is what a trial's seed derives from. Each value of a search has seeds of its
// own, so that its trials are independent of those that led to it.
func (c Cell) SeedNumber(trial int) int { return c.Searched*2*maxTrials + trial }

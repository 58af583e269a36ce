package scenario

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/base/textfile"
	"github.com/lossybench/lossybench/internal/reports"
)

const (
	maxFileBytes = 256 << 10
	// A manifest also holds every cell and every file that its scenario named.
	maxManifestBytes = 64 << 20
	manifestName     = "manifest.json"
)

// ReadFile reads a scenario file, a manifest, or the manifest of a result folder.
func (d *Draft) ReadFile(path string) error {
	_, err := d.read(path)
	return err
}

// ReadResumed takes the scenario and the shard of a draft that has only
// --resume and --out from that folder. It leaves any other draft alone.
func (d *Draft) ReadResumed() error {
	out := d.get("out")
	if d.source != nil || d.get("workload") != nil || out == nil || d.get("resume") == nil {
		return nil
	}
	manifest, err := d.read(filepath.Join(out[0].path(), manifestName))
	if err != nil {
		return fmt.Errorf("nothing to resume: %w", err)
	}
	if shard := manifest.Shard; shard != nil && d.get("shard") == nil {
		d.Flag("shard", fmt.Sprintf("%d/%d", shard.Index, shard.Count))
	}
	return nil
}

// read returns the zero manifest for a plain scenario file.
func (d *Draft) read(path string) (manifest reports.Manifest, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, manifestName)
	}
	limit := int64(maxFileBytes)
	if filepath.Ext(path) == ".json" {
		limit = maxManifestBytes
	}
	text, err := textfile.Read(path, limit)
	if err != nil {
		return manifest, fmt.Errorf("cannot read the scenario: %w", err)
	}
	d.source = &source{path: path, isJSON: json.Valid([]byte(text))}
	if json.Unmarshal([]byte(text), &manifest) == nil && manifest.Scenario != nil {
		if manifest.Format > reports.Format {
			return manifest, fmt.Errorf("%s has format %d: it needs a newer lossybench", path, manifest.Format)
		}
		d.source.isManifest, d.source.cells = true, manifest.Cells
		before, _, _ := strings.Cut(text, string(manifest.Scenario))
		text = strings.Repeat("\n", strings.Count(before, "\n")) + string(manifest.Scenario)
	} else if len(text) > maxFileBytes {
		return manifest, fmt.Errorf("%s is larger than the limit of %d KiB", path, maxFileBytes>>10)
	}
	err = d.readText(text)
	if at, ok := errors.AsType[lineError](err); ok {
		err = fmt.Errorf("%s:%w", path, at)
	}
	return manifest, err
}

func (d *Draft) readText(text string) error {
	root, err := parseTree(text)
	if err != nil {
		return err
	}
	if root.shape == nothing {
		return lineErrorf(1, "the file is empty")
	}
	entries, err := root.keyed("a scenario")
	if err != nil {
		return err
	}
	sections := map[string]func(entry) error{
		"set":       d.readParams,
		"fault":     d.readFaults,
		"faults":    d.readFaults,
		"links":     func(e entry) error { return d.readLinks(&d.file, e) },
		graphKey:    func(e entry) error { return d.readGraph(&d.file, e) },
		"networks":  d.readNetworks,
		"programs":  d.readPrograms,
		"defaults":  d.readDefaults,
		"files":     d.readEmbedded,
		searchedKey: d.readSearched,
	}
	for _, e := range entries {
		if read := sections[e.key]; read != nil {
			err = read(e)
		} else if _, known := findKey(Keys(), e.key); known {
			err = d.readKey(&d.file, e, Keys())
		} else {
			d.stray = cmp.Or(d.stray, &e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) explainStray() error {
	if r.stray == nil {
		return nil
	}
	key, at := r.stray.key, value{where: fmt.Sprintf("%s:%d", r.source.path, r.stray.line)}
	if slices.ContainsFunc(r.owners(), func(o owner) bool { return o.declares(key) }) {
		return at.errorf("%s is a parameter: put it under set", key)
	}
	return at.wrap(unknownKey(key, append(keyNames(Keys()), "faults", "links", "networks", "programs", "defaults", "files")))
}

// readKey reads one of keys. The others are named only to be suggested.
func (d *Draft) readKey(into *layer, e entry, keys []Key, others ...string) error {
	key, known := findKey(keys, e.key)
	if !known {
		return lineErrorf(e.line, "%v", unknownKey(e.key, append(keyNames(keys), others...)))
	}
	if e.key == "network" && e.shape == mapping {
		return lineErrorf(e.line, "network names a backend: put link settings at the top level, or under a name in networks")
	}
	if key.Form == Axis || key.Form == List {
		values, err := d.list(e)
		if err == nil && key.spellsOutRanges() {
			values, err = spellOut(values)
		}
		put(&into.values, e.key, values)
		return err
	}
	if key.Form == Repeated {
		values, err := d.each(e.key, e.asList())
		put(&into.values, e.key, values)
		return err
	}
	if items := e.asList(); len(items) == 1 {
		e.tree = items[0]
	}
	v, err := d.one(e.key, e.tree)
	put(&into.values, e.key, []value{v})
	return err
}

func (d *Draft) valueAt(key string, t *tree) value {
	return value{text: strings.TrimSpace(t.text), where: fmt.Sprintf("%s:%d: %s", d.source.path, t.line, key), source: d.source, glued: t.glued && !d.source.isJSON}
}

func (d *Draft) one(key string, t *tree) (value, error) {
	v := d.valueAt(key, t)
	switch {
	case t.shape == sequence:
		return v, v.errorf("expected one value, not a list")
	case t.shape == mapping:
		return v, v.errorf("expected a value, not keys")
	case v.text == "":
		return v, v.errorf("the key has no value")
	}
	return v, nil
}

// list reads a YAML list, or one value with commas as in a flag.
func (d *Draft) list(e entry) ([]value, error) {
	if e.shape == sequence {
		if len(e.items) == 0 {
			return nil, lineErrorf(e.line, "%s: the list is empty", e.key)
		}
		return d.each(e.key, e.items)
	}
	v, err := d.one(e.key, e.tree)
	if err != nil {
		return nil, err
	}
	if e.key != "nodes" && !listsNames(e.key) && oneOrTwo().MatchString(v.text) {
		return nil, v.errorf("%q could be one number or two: write one number without a comma (decimals take a point), or a list in [ ]", v.text)
	}
	return split(v)
}

func (d *Draft) each(key string, items []*tree) ([]value, error) {
	values := make([]value, len(items))
	for i, item := range items {
		var err error
		if values[i], err = d.one(key, item); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (d *Draft) readParams(section entry) error {
	entries, err := section.keyed("set")
	for _, e := range entries {
		values, err := d.list(e)
		if err == nil {
			values, err = spellOut(values)
		}
		if err != nil {
			return err
		}
		put(&d.file.params, e.key, values)
	}
	return err
}

// readFaults reads a schedule, or a list of schedules to compare.
func (d *Draft) readFaults(section entry) error {
	if d.file.schedules != nil {
		return lineErrorf(section.line, "give fault or faults, not both")
	}
	schedules := []*tree{section.tree}
	if items := section.asList(); len(items) > 0 && items[0].shape == sequence {
		schedules = items
	}
	for _, t := range schedules {
		if len(schedules) > 1 && t.shape != sequence {
			return lineErrorf(t.line, "faults: in a list of schedules, each must be a list")
		}
		schedule, err := d.each("faults", t.asList())
		if err != nil {
			return err
		}
		d.file.schedules = append(d.file.schedules, schedule)
	}
	return nil
}

func (d *Draft) readNetworks(section entry) error {
	if _, err := section.keyed("networks"); err != nil {
		return err
	}
	if len(section.entries) == 0 {
		return lineErrorf(section.line, "the section networks is empty")
	}
	for _, network := range section.entries {
		entries, err := network.keyed("the network " + network.key)
		if err != nil {
			return err
		}
		named := namedLayer{name: network.key}
		for _, e := range entries {
			switch e.key {
			case "links":
				err = d.readLinks(&named.layer, e)
			case graphKey:
				err = d.readGraph(&named.layer, e)
			default:
				err = d.readKey(&named.layer, e, NetworkKeys(), "links")
			}
			if err != nil {
				return err
			}
		}
		d.networks = append(d.networks, named)
	}
	return nil
}

func (d *Draft) readDefaults(section entry) error {
	owners, err := section.keyed("defaults")
	for _, owner := range owners {
		entries, err := owner.keyed("defaults of " + owner.key)
		if err != nil {
			return err
		}
		values := map[string]value{}
		for _, e := range entries {
			if values[e.key], err = d.one(e.key, e.tree); err != nil {
				return err
			}
		}
		put(&d.defaults, owner.key, values)
	}
	return err
}

func (d *Draft) readEmbedded(section entry) error {
	if section.shape != mapping {
		return lineErrorf(section.line, "the section files must map each file's name to its text")
	}
	for _, e := range section.entries {
		if e.shape != scalar {
			return lineErrorf(e.line, "files: expected the text of %s", e.key)
		}
		put(&d.source.embedded, e.key, e.text)
	}
	return nil
}

// Package scenario turns flags and scenario files into the cells of a sweep.
//
// A [Draft] gathers text and remembers where each piece was written. Resolving
// it checks every value, expands the axes and fixes the defaults. Nothing here
// depends on the host, so all shards of a sweep resolve alike.
package scenario

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
)

// A Draft is a scenario as written. Its flags override its file, in whichever
// order they are given. The zero value is empty.
type Draft struct {
	file, flags layer
	typed       []Setting
	source      *source
	networks    []namedLayer
	programs    []definition
	// defaults holds values by workload or transport, which yield to any set.
	defaults storedDefaults
	// searched names the axis that a search varies, if any.
	searched string
	// endless says that the draft is for `lossybench up`.
	endless bool
	// stray is the file's first unknown key, which only the workloads can explain.
	stray *entry
	// err is the first mistake in a flag.
	err error
}

// A layer is the settings written in one place.
type layer struct {
	values map[string][]value
	params map[string][]value
	// schedules is the axis of fault schedules.
	schedules [][]value
	links     []override
	// edges are the entries of graph, if that is a list of them.
	edges []override
}

type namedLayer struct {
	name string
	layer
}

// A source is a scenario file.
type source struct {
	path               string
	isManifest, isJSON bool
	// cells are those that a manifest planned.
	cells []reports.Cell
	// embedded holds the text of files by name, in place of those on disk.
	embedded map[string]string
}

// A value is a piece of text and the place where it was written.
type value struct {
	text string
	// where is a flag, or a file, line and key.
	where string
	// source is nil for a flag.
	source *source
	// glued says that only a comma parts the value from the one before it in a list.
	glued bool
}

func (v value) wrap(err error) error { return fmt.Errorf("%s: %w", v.where, err) }

func (v value) errorf(format string, args ...any) error { return v.wrap(fmt.Errorf(format, args...)) }

// path reads the value as a path, which in a file is relative to that file.
func (v value) path() string {
	if v.source == nil || filepath.IsAbs(v.text) {
		return v.text
	}
	return filepath.Join(filepath.Dir(v.source.path), v.text)
}

// Flag adds a flag of `lossybench run`, named without its dashes. A mistake in
// it is reported when the draft is resolved.
func (d *Draft) Flag(name, text string) {
	d.typed = append(d.typed, Setting{name, text})
	d.err = cmp.Or(d.err, d.addFlag(name, text))
}

// Flags lists what [Draft.Flag] was given, in order.
func (d *Draft) Flags() []Setting { return d.typed }

// LinkFlag is [Draft.Flag] for one of [NetworkKeys].
func (d *Draft) LinkFlag(name, text string) {
	if _, known := findKey(NetworkKeys(), name); !known {
		d.err = cmp.Or(d.err, link.ExplainNetem(name), suggest.Unknown("link setting", name, keyNames(NetworkKeys())))
	}
	d.Flag(name, text)
}

func (d *Draft) addFlag(name, text string) error {
	l := &d.flags
	key, known := findKey(Keys(), name)
	if !known {
		return suggest.Unknown("key", name, keyNames(Keys()))
	}
	v := value{text: strings.TrimSpace(text), where: "--" + name}
	switch {
	case v.text == "":
		return v.errorf("the key has no value")
	case name == "fault":
		if l.schedules == nil {
			l.schedules = make([][]value, 1)
		}
		l.schedules[0] = append(l.schedules[0], v)
		return nil
	case name == "set":
		return d.addSetFlag(v)
	case key.Form == Repeated:
		put(&l.values, name, append(l.values[name], v))
		return nil
	case key.Form == Single || key.Form == Switch:
		put(&l.values, name, []value{v})
		return nil
	}
	values, err := split(v)
	if err == nil && key.spellsOutRanges() {
		values, err = spellOut(values)
	}
	put(&l.values, name, append(l.values[name], values...))
	return err
}

func (d *Draft) addSetFlag(v value) error {
	name, text, found := strings.Cut(v.text, "=")
	if name = normalKey(name); !found || name == "" {
		return v.errorf("write %.60q as KEY=VALUE", v.text)
	}
	values, err := split(value{text: strings.TrimSpace(text), where: "--set " + name})
	if err == nil {
		values, err = spellOut(values)
	}
	put(&d.flags.params, name, append(d.flags.params[name], values...))
	return err
}

// get returns a key's values from the flags, the file or its default.
func (d *Draft) get(name string) []value {
	for _, l := range []layer{d.flags, d.file} {
		if values := l.values[name]; values != nil {
			return values
		}
	}
	if name == "workload" {
		return d.programNames()
	}
	if key, _ := findKey(Keys(), name); key.Default != "" {
		return []value{{text: key.Default, where: "--" + name}}
	}
	return nil
}

func texts(values []value) []string {
	var texts []string
	for _, v := range values {
		texts = append(texts, v.text)
	}
	return texts
}

func normalKey(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
}

func put[K comparable, V any](m *map[K]V, key K, v V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = v
}

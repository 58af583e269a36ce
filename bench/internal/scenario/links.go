package scenario

import (
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/network/link"
)

// maxOverrides bounds the work of finding one link's model.
const maxOverrides = 256

// linkEnds are the keys that say which links an override changes.
var linkEnds = []string{"between", "and", "from", "to"}

// An override is one entry of a list of links, as written.
type override struct {
	layer
	// at is the entry itself, for errors.
	at value
}

func overrideKeys() []Key {
	var keys []Key
	for _, name := range linkEnds {
		keys = append(keys, Key{Name: name, Form: List})
	}
	for _, key := range link.Keys() {
		keys = append(keys, Key{Name: key.Name, Form: Axis})
	}
	return keys
}

func (d *Draft) readLinks(into *layer, section entry) (err error) {
	if len(section.asList()) > maxOverrides {
		return lineErrorf(section.line, "links has more than the limit of %d entries: a matrix holds any number of delays", maxOverrides)
	}
	into.links, err = d.readEntries(section)
	return err
}

// readEntries reads the list of links or of graph.
func (d *Draft) readEntries(section entry) (overrides []override, _ error) {
	for _, item := range section.asList() {
		entries, err := item.keyed("each entry of " + section.key)
		if err != nil {
			return nil, err
		}
		o := override{at: d.valueAt(section.key, item)}
		for _, e := range entries {
			if err := d.readKey(&o.layer, e, overrideKeys()); err != nil {
				return nil, err
			}
		}
		overrides = append(overrides, o)
	}
	return overrides, nil
}

// endValues returns the two ends as written. One that is nil is all.
func (o override) endValues() (first, second []value, oneWay bool, _ error) {
	has := func(key string) bool { return o.values[key] != nil }
	switch {
	case (has("from") || has("to")) && (has("between") || has("and")):
		return nil, nil, false, o.at.errorf("use the keys 'from' and 'to' (one way), or 'between' and 'and' (both ways), not a mixture")
	case has("from") || has("to"):
		return o.values["from"], o.values["to"], true, nil
	case !has("between"):
		return nil, nil, false, o.at.errorf("say which links, as in 'between: [1, 2]' or 'from: 1'")
	case !has("and"):
		return o.values["between"], o.values["between"], false, nil
	}
	return o.values["between"], o.values["and"], false, nil
}

// ends returns the override of a mesh without its settings.
func (o override) ends() (ends link.Override, _ error) {
	first, second, oneWay, err := o.endValues()
	if err != nil {
		return ends, err
	}
	ends.OneWay = oneWay
	if ends.From, err = parseEnd(first); err != nil {
		return ends, err
	}
	if ends.To, err = parseEnd(second); err != nil {
		return ends, err
	}
	if len(ends.From) == 1 && slices.Equal(ends.From, ends.To) {
		return ends, o.at.errorf("no link joins node %d to itself: name the other end, or add 'and: all'", ends.From[0])
	}
	return ends, nil
}

// parseEnd returns nil for all nodes.
func parseEnd(values []value) ([]int, error) {
	if len(values) == 1 && strings.EqualFold(values[0].text, "all") {
		return nil, nil
	}
	// Faults write a range of ids as 1-3, so that works here too.
	values = slices.Clone(values)
	for i := range values {
		if strings.Index(values[i].text, "-") > 0 {
			values[i].text = strings.Replace(values[i].text, "-", "..", 1)
		}
	}
	ids, err := parseCounts(values)
	slices.Sort(ids)
	return ids, err
}

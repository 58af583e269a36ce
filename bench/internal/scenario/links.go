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

func (d *Draft) readLinks(into *layer, section entry) error {
	if len(section.asList()) > maxOverrides {
		return lineErrorf(section.line, "links has more than the limit of %d entries: a matrix holds any number of delays", maxOverrides)
	}
	for _, item := range section.asList() {
		entries, err := item.keyed("each entry of links")
		if err != nil {
			return err
		}
		o := override{at: d.valueAt("links", item)}
		for _, e := range entries {
			if err := d.readKey(&o.layer, e, overrideKeys()); err != nil {
				return err
			}
		}
		into.links = append(into.links, o)
	}
	return nil
}

// ends returns the override without its settings.
func (o override) ends() (ends link.Override, err error) {
	has := func(key string) bool { return o.values[key] != nil }
	first, second := "between", "and"
	switch {
	case (has("from") || has("to")) && (has("between") || has("and")):
		return ends, o.at.errorf("use the keys 'from' and 'to' (one way), or 'between' and 'and' (both ways), not a mixture")
	case has("from") || has("to"):
		first, second, ends.OneWay = "from", "to", true
	case !has("between"):
		return ends, o.at.errorf("say which links, as in 'between: [1, 2]' or 'from: 1'")
	case !has("and"):
		second = first
	}
	if ends.From, err = parseEnd(o.values[first]); err != nil {
		return ends, err
	}
	if ends.To, err = parseEnd(o.values[second]); err != nil {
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

package scenario

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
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

// ends returns the override of a mesh without its settings. An end that names roles has no ids until [network.withRoles].
func (o override) ends() (ends link.Override, _ error) {
	first, second, oneWay, err := o.endValues()
	if err != nil {
		return ends, err
	}
	ends = link.Override{OneWay: oneWay, FromRoles: roleText(first), ToRoles: roleText(second)}
	ends.From, ends.To, err = o.members(nil)
	if ends.FromRoles != "" || ends.ToRoles != "" {
		return ends, nil // withRoles reports what is wrong.
	}
	return ends, err
}

func (o override) members(roles map[string][]node.ID) (from, to []int, _ error) {
	first, second, _, _ := o.endValues() // ends has tried it.
	from, fromErr := endMembers(first, roles)
	to, toErr := endMembers(second, roles)
	err := cmp.Or(fromErr, toErr)
	if err == nil && len(from) == 1 && slices.Equal(from, to) {
		err = o.at.errorf("no link joins node %d to itself: name the other end, or add 'and: all'", from[0])
	}
	return from, to, err
}

func namesRole(v value) bool {
	return strings.IndexFunc(v.text, unicode.IsLetter) == 0 && !strings.EqualFold(v.text, "all")
}

// roleText is empty unless an end names a role.
func roleText(end []value) string {
	if !slices.ContainsFunc(end, namesRole) {
		return ""
	}
	return strings.ToLower(strings.Join(texts(end), ","))
}

func endMembers(end []value, roles map[string][]node.ID) (ids []int, _ error) {
	if roleText(end) == "" {
		return parseEnd(end)
	}
	for _, v := range end {
		if !namesRole(v) {
			more, err := parseEnd([]value{v})
			if err != nil || more == nil {
				return nil, err
			}
			ids = append(ids, more...)
			continue
		}
		members := roles[strings.ToLower(v.text)]
		switch {
		case len(roles) == 0:
			return nil, v.errorf("%q is not a node id, and only the roles of programs can stand for nodes here", v.text)
		case members == nil:
			return nil, v.wrap(suggest.Unknown("role", v.text, slices.Sorted(maps.Keys(roles))))
		}
		for _, id := range members {
			ids = append(ids, int(id))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// withRoles gives the overrides of a mesh the nodes of the roles that they name.
func (n network) withRoles(roles map[string][]node.ID) (_ network, err error) {
	n.Overrides = slices.Clone(n.Overrides)
	for i, written := range n.links {
		o := &n.Overrides[i]
		if o.FromRoles == "" && o.ToRoles == "" {
			continue
		}
		if o.From, o.To, err = written.members(roles); err != nil {
			return n, err
		}
	}
	return n, nil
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

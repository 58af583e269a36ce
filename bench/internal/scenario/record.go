package scenario

import (
	"maps"
	"slices"

	"github.com/lossybench/lossybench/internal/base/units"
)

// record writes the draft, flags and file together, as one scenario file that
// needs nothing else. It leaves out the keys that only steer one invocation.
func (r *resolver) record(cells []Cell) *tree {
	root := &tree{shape: mapping}
	for _, key := range recordedKeys() {
		values := r.get(key.Name)
		if key.Form == Switch && values != nil {
			if on, _ := units.ParseSwitch(values[0].text); !on { // readSingles has checked it
				continue
			}
			values = []value{{text: "true"}}
		}
		if key.Name == "nodes" && len(r.graphSizes) > 1 {
			continue // Written down, each size would apply to every graph.
		}
		root.addKey(key, values)
	}
	root.add("programs", r.programsTree())
	root.add("links", linksTree(r.file.links))
	root.add(graphKey, linksTree(r.graphEntries(namedLayer{})))
	networks := &tree{shape: mapping}
	for _, named := range r.networks {
		n := &tree{shape: mapping}
		for _, key := range NetworkKeys() {
			if r.flags.values[key.Name] == nil {
				n.addKey(key, named.values[key.Name])
			}
		}
		n.add("links", linksTree(named.links))
		if r.flags.values[graphKey] == nil {
			n.add(graphKey, linksTree(named.edges))
		}
		networks.entries = append(networks.entries, entry{key: named.name, tree: n})
	}
	root.add("networks", networks)
	root.add("set", r.setTree(cells))
	faults := &tree{shape: sequence}
	for _, written := range r.writtenSchedules() {
		faults.items = append(faults.items, listTree(written))
	}
	root.add("faults", faults)
	if r.searched != "" {
		root.add(searchedKey, &tree{shape: scalar, text: r.searched})
	}
	root.add("defaults", r.defaultsTree())
	root.add("files", textsTree(r.files))
	return root
}

func (r *resolver) setTree(cells []Cell) *tree {
	declared := map[string]string{}
	for _, c := range cells {
		maps.Copy(declared, c.params.Values)
		maps.Copy(declared, c.transportParams)
	}
	set := &tree{shape: mapping}
	for _, key := range slices.Sorted(maps.Keys(declared)) {
		set.add(key, listTree(r.setValues(key)))
	}
	return set
}

func linksTree(overrides []override) *tree {
	links := &tree{shape: sequence}
	for _, o := range overrides {
		item := &tree{shape: mapping}
		for _, key := range overrideKeys() {
			item.addKey(key, o.values[key.Name])
		}
		links.items = append(links.items, item)
	}
	return links
}

func listTree(values []value) *tree {
	list := &tree{shape: sequence}
	for _, v := range values {
		list.items = append(list.items, &tree{shape: scalar, text: v.text})
	}
	return list
}

func textsTree(texts map[string]string) *tree {
	t := &tree{shape: mapping}
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		t.add(key, &tree{shape: scalar, text: texts[key]})
	}
	return t
}

// add leaves out an empty list or mapping.
func (t *tree) add(key string, child *tree) {
	if child.shape == scalar || len(child.items)+len(child.entries) > 0 {
		t.entries = append(t.entries, entry{key: key, tree: child})
	}
}

func (t *tree) addKey(key Key, values []value) {
	list := listTree(values)
	if len(values) == 1 && (key.Form == Single || key.Form == Switch) {
		list = list.items[0]
	}
	t.add(key.Name, list)
}

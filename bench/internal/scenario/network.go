package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/network/link"
)

// A network is one point on the axes of the emulated network.
type network struct {
	link.Network
	name     string
	settings []Setting
	// plan is zero for a mesh. Otherwise, Graph is nil until the network is laid out.
	plan graphPlan
	// ownSettings holds those that entries gave to the edges of Graph.
	ownSettings map[edgeSetting]bool
	// links holds the overrides of a mesh as they were written.
	links []override
	// given holds the per-link settings of the whole network.
	given []link.Setting
	// oneWay says how to read a matrix file.
	oneWay bool
	// bareZeros are the entries of the matrix that no link may use.
	bareZeros map[[2]int]bool
	// where is the place to blame when its settings do not hold together.
	where value
}

// A linkAxis is a key of the whole network, or of one of its overrides.
type linkAxis struct {
	key string
	// override indexes the network's overrides or the entries of its graph, or is -1.
	override int
	// place is how a cell's name calls that entry, and swept says that the key has several values.
	place string
	swept bool
}

// Network resolves only the link settings, which must describe one network. The
// faults are checked with them, and read for the traces that they name.
func (d *Draft) Network(nodes int, faults []string) (_ link.Network, remarks []string, _ error) {
	if d.err != nil {
		return link.Network{}, nil, d.err
	}
	r := d.newResolver(nil)
	if err := r.checkSpellings(); err != nil {
		return link.Network{}, nil, err
	}
	networks, err := r.expandNetworks()
	if err != nil {
		return link.Network{}, nil, err
	}
	if len(networks) > 1 {
		return link.Network{}, nil, errors.New("give each link setting one value, without a comma: only run takes a list")
	}
	var only Cell
	if only.network, err = networks[0].laidOut(nodes, nil); err != nil {
		return link.Network{}, nil, err
	}
	if err := only.network.validate(nodes); err != nil {
		return link.Network{}, nil, err
	}
	for _, text := range faults {
		if err := r.addFault(&only.schedule, value{text: text, where: "--fault"}); err != nil {
			return link.Network{}, nil, errors.Unwrap(err) // The error quotes the fault.
		}
	}
	only.network = only.network.withTracesOf(only.schedule)
	r.noteEffects(only, nodes)
	for _, idle := range r.idleLinkSettings() {
		r.warnf("%s has no effect %s", idle.key, idle.why)
	}
	return only.network.Network, r.remarks, nil
}

func (r *resolver) expandNetworks() ([]network, error) {
	named := r.networks
	if named == nil {
		named = []namedLayer{{}}
	}
	var all []network
	for _, n := range named {
		some, err := r.expandNetwork(n)
		if err != nil {
			return nil, err
		}
		if all = append(all, some...); len(all) > maxCells {
			return nil, errTooManyCells
		}
	}
	return all, nil
}

// networkValues lets a flag override a named network, and that the file's top level.
func (r *resolver) networkValues(n namedLayer, key string) []value {
	if own := n.values[key]; own != nil && r.flags.values[key] == nil {
		return own
	}
	return r.get(key)
}

func (r *resolver) expandNetwork(named namedLayer) ([]network, error) {
	base := network{name: named.name}
	edges := r.graphEntries(named)
	isGraph := edges != nil || r.networkValues(named, graphKey) != nil
	var axes []linkAxis
	var values [][]value
	for _, key := range NetworkKeys() {
		given := r.networkValues(named, key.Name)
		if key.Name == graphKey && edges != nil {
			continue
		}
		if key.Form == List {
			base.Regions = texts(given)
		} else if key.Name == oneWayKey && given != nil {
			var err error
			if base.oneWay, err = units.ParseSwitch(given[0].text); err != nil {
				return nil, given[0].wrap(err)
			}
		} else if given != nil {
			axes, values = append(axes, linkAxis{key: key.Name, override: -1}), append(values, given)
		}
		if given != nil {
			base.where = given[0]
		}
	}
	for i, o := range slices.Concat(edges, r.file.links, named.links) {
		makes, place := i < len(edges), fmt.Sprintf("links.%d", i-len(edges)+1)
		if makes {
			place = fmt.Sprintf("graph.%d", i+1)
		}
		if err := base.addEntry(o, isGraph, makes); err != nil {
			return nil, err
		}
		before := len(axes)
		for _, key := range link.Keys() {
			if given := o.values[key.Name]; given != nil {
				axes, values = append(axes, linkAxis{key.Name, i, place, len(given) > 1}), append(values, given)
			}
		}
		if len(axes) == before && !makes {
			return nil, o.at.errorf("this entry changes nothing: add a setting, such as 'delay: 80ms'")
		}
	}
	points, err := combinations(values)
	if err != nil {
		return nil, err
	}
	networks := make([]network, len(points))
	for i, point := range points {
		n := base
		n.Overrides, n.plan.entries = slices.Clone(base.Overrides), slices.Clone(base.plan.entries)
		if n.name != "" {
			n.settings = []Setting{{"link", n.name}}
		}
		for a, axis := range axes {
			if err := r.setLink(&n, axis, point[a]); err != nil {
				return nil, point[a].wrap(err)
			}
		}
		for _, region := range r.networkValues(named, "regions") {
			if n.Matrix == nil {
				break // which validate refuses
			}
			if err := n.Matrix.CheckRegion(region.text); err != nil {
				return nil, region.wrap(err)
			}
		}
		networks[i] = n
	}
	return networks, nil
}

func (r *resolver) setLink(n *network, axis linkAxis, v value) (err error) {
	setting := Setting{axis.key, strings.ToLower(strings.Join(strings.Fields(v.text), ""))}
	switch axis.key {
	case matrixKey:
		n.settings = append(n.settings, Setting{axis.key, v.text})
		return r.setMatrix(n, v)
	case graphKey:
		n.settings = append(n.settings, Setting{axis.key, v.text})
		return r.setGraph(n, v)
	case traceKey:
		if err := r.addTrace(&n.Traces, v); err != nil {
			return err
		}
		setting.Value = v.text
	}
	if axis.override < 0 {
		err = n.Set(axis.key, v.text)
		n.given = append(n.given, link.Setting(setting))
	} else {
		err = new(link.Model).Set(axis.key, v.text)
		settings := n.settingsOf(axis)
		*settings = append(*settings, link.Setting(setting))
		setting.Key = axis.place + "." + axis.key
	}
	n.settings = append(n.settings, setting)
	// The error leaves out the key, which the value's place already names.
	return cmp.Or(errors.Unwrap(err), err)
}

func (n *network) settingsOf(axis linkAxis) *[]link.Setting {
	switch {
	case n.plan.entries == nil:
		return &n.Overrides[axis.override].Settings
	case axis.swept:
		return &n.plan.entries[axis.override].swept
	}
	return &n.plan.entries[axis.override].fixed
}

// addEntry adds one of links, or of graph, as yet without its settings.
func (n *network) addEntry(o override, isGraph, makes bool) error {
	n.where = o.at
	if isGraph {
		_, _, _, err := o.endValues()
		n.plan.entries = append(n.plan.entries, edgeEntry{override: o, makes: makes})
		return err
	}
	ends, err := o.ends()
	n.Overrides, n.links = append(n.Overrides, ends), append(n.links, o)
	return err
}

func (n network) validate(processes int) error {
	err := n.Validate(processes)
	if err == nil && len(n.bareZeros) > 0 {
		err = n.CheckZeros(processes, n.bareZeros)
	}
	return n.blame(err)
}

// blame adds the network's place to an error, if there is one.
func (n network) blame(err error) error {
	switch {
	case err == nil || n.where.source == nil:
		return err
	case n.name != "":
		err = fmt.Errorf("in the network %s: %w", n.name, err)
	}
	return n.where.wrap(err)
}

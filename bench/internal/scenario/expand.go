package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
)

// A resolver is a draft on its way to being a scenario.
type resolver struct {
	*Draft
	workloads    []node.Workload
	files        fileTexts
	matrices     map[matrixSource]matrixFile
	traces       map[value]*link.Trace
	usedDefaults map[string]map[string]string
	// keptDefaults take the place of derived ones.
	keptDefaults storedDefaults
	// graphSizes is the default of nodes, if files lay out the nodes.
	graphSizes []value
	// resumed is the scenario of the folder that the run continues, or nil.
	resumed *Draft
	remarks []string
	// effective holds the given link settings that need another, and whether any cell has it.
	effective map[string]bool
	// overruled holds the given link settings, and whether the edges of every cell have their own.
	overruled map[string]bool
	// effectiveParams holds the given parameters of workloads, and whether they act in any cell.
	effectiveParams map[string]bool
}

func (d *Draft) newResolver(workloads []node.Workload) *resolver {
	return &resolver{Draft: d, workloads: workloads, files: fileTexts{}}
}

// names reads an axis of known names, in any letter case.
func (r *resolver) names(key string, known []string) ([]string, error) {
	var names []string
	for _, v := range r.get(key) {
		name := strings.ToLower(v.text)
		if !slices.Contains(known, name) {
			return nil, v.wrap(suggest.Unknown(key, v.text, known))
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

func (r *resolver) expand() ([]Cell, error) {
	var known []string
	for _, w := range r.workloads {
		known = append(known, w.Name)
	}
	if r.get("workload") == nil {
		return nil, errors.New("say what to run with --workload, or with the key workload in a scenario file: " + strings.Join(known, ", "))
	}
	used, err := r.names("workload", known)
	if err != nil {
		return nil, err
	}
	carriers, err := r.expandCarriers()
	if err != nil {
		return nil, err
	}
	if err := r.sizeByGraphs(used); err != nil {
		return nil, err
	}
	var groups []Cell
	for _, name := range used {
		if groups, err = r.expandWorkload(groups, r.workloads[slices.Index(known, name)]); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(r.fitPrograms(groups), checkNodeLimit(groups, carriers)); err != nil {
		return nil, err
	}
	syncTimes, err := r.syncTimes(groups, carriers)
	if err != nil {
		return nil, err
	}
	if len(groups)*len(carriers)*max(len(syncTimes), 1) > maxCells {
		return nil, errTooManyCells
	}
	for _, c := range carriers {
		used = append(used, c.Transport.Name)
	}
	var ownSockets []Cell
	if slices.ContainsFunc(groups, Cell.opensSockets) {
		if ownSockets, err = r.ownSocketCarriers(groups); err != nil {
			return nil, err
		}
		used = append(used, socketOptions)
	}
	if err := r.checkParams(used); err != nil {
		return nil, err
	}
	if err := r.completeCells(groups); err != nil {
		return nil, err
	}
	return cross(distinct(groups), distinct(carriers), distinct(ownSockets), syncTimes), nil
}

func (r *resolver) backends() (backends []backend.Backend, err error) {
	names, err := r.names("network", backend.Names())
	for _, name := range names {
		backends = append(backends, backend.Backend(name))
	}
	return backends, err
}

// expandCarriers returns cells that have only a backend and a transport.
func (r *resolver) expandCarriers() ([]Cell, error) {
	backends, err := r.backends()
	if err != nil {
		return nil, err
	}
	transports, err := r.names("transport", transport.Names())
	if err != nil {
		return nil, err
	}
	var carriers []Cell
	for _, b := range backends {
		for _, name := range transports {
			some, err := r.transportOn(b, name)
			if err != nil {
				return nil, err
			}
			carriers = append(carriers, some...)
		}
	}
	return r.withMessageCosts(distinct(carriers))
}

// carriersOn has a carrier for each choice of a transport's parameters. Results call it by name.
func (r *resolver) carriersOn(b backend.Backend, name, configuredAs string) (carriers []Cell, err error) {
	choices, err := r.choices(transportOwner(configuredAs))
	if err != nil {
		return nil, err
	}
	for _, chosen := range choices {
		params, err := r.withDefaults(transportOwner(configuredAs), chosen.Params)
		var settings transport.Settings
		if err == nil && configuredAs != noTransport {
			settings, err = transport.Configure(configuredAs, params.Values)
		}
		if err != nil {
			return nil, err
		}
		settings.Name = name
		carriers = append(carriers, Cell{
			Backend: b, Transport: settings, transportParams: params.Values,
			Varying: append([]Setting{{"network", string(b)}, {"transport", name}}, chosen.settings...),
		})
	}
	return carriers, nil
}

// expandWorkload adds a workload's cells, which as yet lack a carrier and defaults.
func (r *resolver) expandWorkload(groups []Cell, w node.Workload) ([]Cell, error) {
	counts, err := parseCounts(r.get("nodes"))
	if err != nil {
		return nil, err
	}
	networks, err := r.expandNetworks()
	if err != nil {
		return nil, err
	}
	schedules, err := r.parseSchedules()
	if err != nil {
		return nil, err
	}
	choices, err := r.choices(owner{w.Name, w.Params})
	if err != nil {
		return nil, err
	}
	if len(groups)+len(counts)*len(networks)*len(schedules)*len(choices) > maxCells {
		return nil, errTooManyCells
	}
	for _, nodes := range counts {
		for _, n := range networks {
			for _, s := range schedules {
				for _, chosen := range choices {
					if !r.fits(chosen, nodes) {
						continue
					}
					groups = append(groups, Cell{
						Workload: w, Nodes: nodes, network: n.withTracesOf(s), schedule: s, params: chosen.Params, nodeIDs: chosen.nodeIDs,
						Varying: slices.Concat([]Setting{{"workload", w.Name}, {"nodes", strconv.Itoa(nodes)}}, n.settings,
							chosen.settings, []Setting{{"faults", cmp.Or(strings.Join(s.texts(), "; "), "none")}}),
					})
				}
			}
		}
	}
	return groups, nil
}

func (d *Draft) writtenSchedules() [][]value {
	if d.flags.schedules != nil {
		return d.flags.schedules
	}
	return d.file.schedules
}

func (r *resolver) parseSchedules() ([]schedule, error) {
	schedules := make([]schedule, max(len(r.writtenSchedules()), 1))
	chaos, err := r.readChaos()
	if err != nil {
		return nil, err
	}
	for i := range schedules {
		schedules[i].chaos = chaos
	}
	for i, written := range r.writtenSchedules() {
		for _, v := range written {
			if err := r.addFault(&schedules[i], v); err != nil {
				return nil, err
			}
		}
	}
	return schedules, nil
}

func (r *resolver) addFault(to *schedule, v value) error {
	f, err := fault.Parse(v.text)
	if err != nil {
		return v.wrap(err)
	}
	if err := r.checkFaultSpellings(f, v); err != nil {
		return err
	}
	for _, s := range f.Settings {
		if s.Key != traceKey {
			continue
		}
		if err := r.addTrace(&to.traces, value{text: s.Value, where: v.where, source: v.source}); err != nil {
			return v.wrap(fmt.Errorf("fault %q: %w", f.Text, err))
		}
	}
	if err := fault.CheckTraces([]fault.Fault{f}, link.Network{Traces: to.traces}); err != nil {
		return v.wrap(err)
	}
	to.faults, to.written = append(to.faults, f), append(to.written, v)
	return nil
}

// distinct drops cells that two spellings of one value made twice.
func distinct(cells []Cell) []Cell {
	seen := map[string]bool{}
	return slices.DeleteFunc(cells, func(c Cell) bool {
		key := c.Record().Key()
		repeat := seen[key]
		seen[key] = true
		return repeat
	})
}

func cross(groups, withTransport, ownSockets []Cell, syncTimes []time.Duration) []Cell {
	var cells []Cell
	for group, g := range groups {
		for _, carrier := range g.withSyncTimes(g.carriers(withTransport, ownSockets), syncTimes) {
			c := g
			c.Index, c.Group = len(cells), group
			c.Backend, c.Transport, c.transportParams = carrier.Backend, carrier.Transport, carrier.transportParams
			c.MessageCost, c.SyncTime = carrier.MessageCost, carrier.SyncTime
			c.Varying = slices.Concat(g.Varying, carrier.Varying)
			cells = append(cells, c)
		}
	}
	first, varies := map[string]string{}, map[string]bool{}
	for _, c := range cells {
		for _, s := range c.Varying {
			if earlier, seen := first[s.Key]; !seen {
				first[s.Key] = s.Value
			} else if earlier != s.Value {
				varies[s.Key] = true
			}
		}
	}
	for i := range cells {
		cells[i].Varying = slices.DeleteFunc(cells[i].Varying, func(s Setting) bool { return !varies[s.Key] })
	}
	return cells
}

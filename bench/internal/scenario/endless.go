package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/node"
)

// longestHorizon is how long the load of an endless cell lasts, if its workload allows that.
const longestHorizon = 12 * time.Hour

// EndlessKeys lists the keys that mean something for one cluster in real time.
func EndlessKeys() []Key {
	names := append(keyNames(NetworkKeys()), "workload", "nodes", "transport", "network", "set", "fault", "seed", "timeout", "keep-awake", "metrics-addr")
	return slices.DeleteFunc(Keys(), func(k Key) bool { return !slices.Contains(names, k.Name) })
}

// MakeEndless has the draft resolve to its first cell, in real time, with defaults that allow
// for faults at any time. It follows [Draft.ReadFile], and drops what that read for sweeps.
func (d *Draft) MakeEndless(keepFaults bool) {
	d.endless = true
	kept := keyNames(EndlessKeys())
	maps.DeleteFunc(d.file.values, func(name string, _ []value) bool { return !slices.Contains(kept, name) })
	realTime := slices.DeleteFunc(d.file.values["network"], func(v value) bool { return !inRealTime(v) })
	delete(d.file.values, "network")
	if len(realTime) > 0 {
		d.file.values["network"] = realTime
	}
	if !keepFaults {
		d.file.schedules = nil
	}
	for _, v := range d.flags.values["network"] {
		if !inRealTime(v) && d.err == nil {
			d.err = v.errorf("a cluster that you drive by hand runs in real time, and %s does not: leave the flag out", v.text)
		}
	}
}

// WithoutChaos returns the flags that turn off the draft's chaos, if it has any.
func (d *Draft) WithoutChaos() []Setting {
	if d.get(chaosKey) == nil {
		return nil
	}
	return []Setting{{chaosKey, "0s"}}
}

// inRealTime leaves an unknown backend to the error that suggests a known one.
func inRealTime(network value) bool {
	name := strings.ToLower(network.text)
	return !slices.Contains(backend.Names(), name) || backend.Backend(name).InRealTime()
}

func (c Cell) hasFaults() bool { return !c.schedule.isEmpty() || c.horizon > 0 }

// stretch makes a cell's load last as long as its workload allows. Only a flag keeps it shorter,
// since the length in a file is that of a trial.
func (r *resolver) stretch(c *Cell, conditions node.Sweep) {
	for ; c.horizon > time.Second; c.horizon /= 2 {
		longer := *c
		longer.params.Values = maps.Clone(c.params.Values)
		var err error
		for _, length := range c.lengths(conditions, c.horizon) {
			if r.flags.params[length.Name] == nil && err == nil {
				err = node.ParamInput{Text: length.Default}.ParseInto(longer.params, length)
			}
		}
		if err == nil {
			_, err = longer.Spec(0)
		}
		if err == nil {
			*c = longer
			return
		}
	}
}

// lengths lists the parameters whose defaults grow with the schedule, each with its default for faults that end at some time.
func (c Cell) lengths(conditions node.Sweep, faultsEnd time.Duration) (lengths []node.Param) {
	conditions.Params = c.params
	derive := func(p node.Param, end time.Duration) string {
		conditions.FaultsEnd = end
		return p.Derive(conditions)
	}
	for _, p := range c.Workload.Params {
		if p.Derive != nil && derive(p, 0) != derive(p, longestHorizon) {
			p.Default = derive(p, faultsEnd)
			lengths = append(lengths, p)
		}
	}
	return lengths
}

// LengthsFor returns values for the parameters that make a load outlast faults which end at some time.
func (c Cell) LengthsFor(processes int, faultsEnd time.Duration) (settings []Setting) {
	for _, length := range c.lengths(c.conditions(processes), faultsEnd) {
		settings = append(settings, Setting{length.Name, length.Default})
	}
	return settings
}

func (r *resolver) keepLiveCell(cells []Cell) []Cell {
	if len(cells) > 1 {
		var chosen []string
		for _, s := range cells[0].Varying {
			chosen = append(chosen, fmt.Sprintf("%s=%s", s.Key, s.Value))
		}
		r.remarkf("of the scenario's %d cells, this is the first: %s. Flags choose another", len(cells), strings.Join(chosen, " "))
	}
	return cells[:1]
}

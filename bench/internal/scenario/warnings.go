package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/network/link"
)

func (r *resolver) remarkf(format string, args ...any) {
	remark := fmt.Sprintf(format, args...)
	if !slices.Contains(r.remarks, remark) {
		r.remarks = append(r.remarks, remark)
	}
}

func (r *resolver) warnf(format string, args ...any) { r.remarkf("warning: "+format, args...) }

// noteEffects records which of a cell's link settings do something.
func (r *resolver) noteEffects(c Cell, processes int) {
	if r.effective == nil {
		r.effective = map[string]bool{}
	}
	c.network.NoteEffects(r.effective, processes, c.schedule.linkChanges())
	r.noteOverruled(c, processes)
	if c.network.oneWay {
		r.effective[oneWayKey] = r.effective[oneWayKey] || c.network.Matrix != nil && c.network.Matrix.OneWay
	}
	if regions := len(c.network.Regions); regions > 0 {
		r.effective["regions"] = r.effective["regions"] || processes >= regions
	}
}

// An idleSetting was given, but has no effect in any cell.
type idleSetting struct{ key, why string }

// idleLinkSettings spares a setting that acts in any cell, so that a
// sweep of the loss from 0% may have a burst.
func (r *resolver) idleLinkSettings() (idle []idleSetting) {
	for _, needs := range append(link.Requirements(), link.Requirement{Key: oneWayKey, Needs: "a matrix file"}) {
		acts, given := r.effective[needs.Key]
		if given && !acts {
			idle = append(idle, idleSetting{needs.Key, "without " + needs.Needs})
		}
	}
	allUsed, given := r.effective["regions"]
	if given && !allUsed {
		idle = append(idle, idleSetting{"the last of regions", "with more regions than there are nodes"})
	}
	return idle
}

// given says that the user wrote a key. A manifest also holds the keys that nobody gave.
func (r *resolver) given(key string) bool {
	return r.flags.values[key] != nil || r.file.values[key] != nil && !r.source.isManifest
}

func (r *resolver) idleSettings(s *Scenario) []idleSetting {
	idle := r.idleLinkSettings()
	for _, name := range slices.Sorted(maps.Keys(r.effectiveParams)) {
		if !r.effectiveParams[name] {
			idle = append(idle, idleSetting{name, "in this run (" + helpOf(name, s.Cells) + ")"})
		}
	}
	if r.given("metrics-linger") && s.MetricsAddr == "" {
		idle = append(idle, idleSetting{"metrics-linger", "without metrics-addr"})
	}
	if s.KeepAwake && !slices.ContainsFunc(s.Cells, func(c Cell) bool { return c.Backend.InRealTime() }) {
		idle = append(idle, idleSetting{"keep-awake", "on the sim and virtual networks, which do not run in real time"})
	}
	if slices.ContainsFunc(s.Cells, func(c Cell) bool { return c.Backend.HasPackets() }) {
		return idle
	}
	acts := map[string]bool{}
	for _, c := range s.Cells {
		acts["transport"] = acts["transport"] || c.Delivery().Unordered
		acts["mtu"] = acts["mtu"] || c.Delivery().Lossy
	}
	for _, key := range []string{"transport", "mtu", "reuse"} {
		if r.given(key) && !acts[key] && (key != "reuse" || s.Reuse) {
			idle = append(idle, idleSetting{key, "on the sim network, which has no processes and no packets"})
		}
	}
	return idle
}

func helpOf(param string, cells []Cell) string {
	for _, c := range cells {
		for _, p := range c.Workload.Params {
			if p.Name == param {
				return p.Help
			}
		}
	}
	return ""
}

// checkIdleSettings refuses a sweep over a setting that has no effect, since its
// rows would look like a finding. For a single value, it only warns.
func (r *resolver) checkIdleSettings(s *Scenario) error {
	for _, idle := range r.idleSettings(s) {
		v, swept := r.sweeps(idle.key, s.Cells)
		if !swept {
			r.warnf("%s has no effect %s", idle.key, idle.why)
			continue
		}
		if err := r.refuseIfNew(v, fmt.Errorf("%s has several values, but no effect %s", idle.key, idle.why)); err != nil {
			return v.wrap(err)
		}
	}
	return r.checkOverruled()
}

// sweeps says whether a parameter or link setting has several values, and where they were written.
func (r *resolver) sweeps(key string, cells []Cell) (value, bool) {
	values := r.setValues(key)
	if len(values) > 1 {
		return values[0], true
	}
	isKey := func(s Setting) bool { return s.Key == key || strings.HasSuffix(s.Key, "."+key) }
	varies := slices.ContainsFunc(cells, func(c Cell) bool { return slices.ContainsFunc(c.Varying, isKey) })
	if !varies {
		return value{}, false
	}
	values = r.get(key)
	if len(values) > 1 {
		return values[0], true
	}
	return value{where: r.source.path, source: r.source}, true // It varies in links or networks.
}

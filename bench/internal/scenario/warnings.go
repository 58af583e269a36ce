package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/network/link"
)

func (r *resolver) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}

// warnOfUnits says how a link setting was read, if people also mean something else by it.
func (r *resolver) warnOfUnits(where, key, text string) {
	r.warnOfBareShare(where, key, text)
	if inBits, found := strings.CutSuffix(text, "bps"); found && key != traceKey && inBits == strings.ToLower(inBits) {
		r.warnf("%s: %s is read as bits a second, while tc reads it as bytes. Write %sbit to say that you mean bits", where, text, inBits)
	}
}

// warnOfBareShare is for a loss of 0.5, which is 50% and not 0.5%.
func (r *resolver) warnOfBareShare(where, key, text string) {
	if !slices.Contains([]string{"loss", "duplicate", "reorder"}, key) || strings.Contains(text, "%") {
		return
	}
	if share, err := units.ParseShare(text); err == nil && share > 0 {
		percent := strconv.FormatFloat(100*share, 'g', 12, 64)
		r.warnf("%s: %s is read as %s%%. Write %[3]s%% or %[2]s%% to say which you mean", where, text, percent)
	}
}

// noteEffects records which of a cell's link settings do something.
func (r *resolver) noteEffects(c Cell, processes int) {
	if r.effective == nil {
		r.effective = map[string]bool{}
	}
	c.network.NoteEffects(r.effective, processes, c.schedule.linkChanges())
	if c.network.oneWay {
		r.effective[oneWayKey] = r.effective[oneWayKey] || c.network.Matrix != nil && c.network.Matrix.OneWay
	}
	if regions := len(c.network.Regions); regions > 0 {
		r.effective["regions"] = r.effective["regions"] || processes >= regions
	}
}

// warnOfIdleLinkSettings spares a setting that acts in any cell, so that a
// sweep of the loss from 0% may have a burst.
func (r *resolver) warnOfIdleLinkSettings() {
	for _, needs := range append(link.Requirements(), link.Requirement{Key: oneWayKey, Needs: "a matrix file"}) {
		if acts, given := r.effective[needs.Key]; given && !acts {
			r.warnf("%s has no effect without %s", needs.Key, needs.Needs)
		}
	}
	if allUsed, given := r.effective["regions"]; given && !allUsed {
		r.warnf("regions names more regions than there are nodes, so the last regions have no effect")
	}
}

// given says that the user wrote a key. A manifest also holds the keys that nobody gave.
func (r *resolver) given(key string) bool {
	return r.flags.values[key] != nil || r.file.values[key] != nil && !r.source.isManifest
}

func (r *resolver) warnOfIdleSettings(s *Scenario) {
	r.warnOfIdleLinkSettings()
	for _, name := range slices.Sorted(maps.Keys(r.effectiveParams)) {
		if !r.effectiveParams[name] {
			r.warnf("%s has no effect beside the other parameters of this run: see lossybench list", name)
		}
	}
	if r.given("metrics-linger") && s.MetricsAddr == "" {
		r.warnf("metrics-linger has no effect without metrics-addr")
	}
	if s.KeepAwake && !slices.ContainsFunc(s.Cells, func(c Cell) bool { return c.Backend != Sim && c.Backend != Virtual }) {
		r.warnf("keep-awake has no effect on the sim and virtual networks, which do not run in real time")
	}
	if slices.ContainsFunc(s.Cells, func(c Cell) bool { return c.Backend != Sim }) {
		return
	}
	for _, key := range []string{"transport", "mtu", "reuse"} {
		if r.given(key) && (key != "reuse" || s.Reuse) {
			r.warnf("%s has no effect on the sim network, which has no processes and no packets", key)
		}
	}
}

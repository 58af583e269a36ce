package scenario

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lossybench/lossybench/internal/network/link"
)

// An edgeSetting is one key of one of a graph's edges.
type edgeSetting struct {
	edge int
	key  string
}

// settingOfEdge takes a rate and a trace for one setting, since each replaces the other.
func settingOfEdge(edge int, key string) edgeSetting {
	if key == traceKey {
		key = "rate"
	}
	return edgeSetting{edge, key}
}

// overrules says that every edge or link which could use a setting of the whole network has its own.
func (r *resolver) overrules(c Cell, key string, processes int) bool {
	n := c.network
	ofQueue := slices.Contains([]string{"queue", "aqm", "ecn"}, key)
	if ofQueue && n.NodeRate+n.NodeRateIn > 0 {
		return false
	}
	if n.Graph == nil {
		// One value may be the default of a mesh whose size varies from run to run.
		return len(r.get(key)) > 1 && n.Overrules(key, processes)
	}
	if len(n.ownSettings) == 0 {
		return false
	}
	isLimit := func(m link.Model) bool { return n.AtMeanRate(m).Rate > 0 }
	// A fault may give any edge a rate.
	needsLimit := (ofQueue || key == "cross-traffic") && !slices.ContainsFunc(c.schedule.linkChanges(), isLimit)
	overruled := false
	for i, e := range n.Graph.Edges {
		inherits := n.plan.shape == nil || e.From.IsRouter() && e.To.IsRouter()
		if !inherits || needsLimit && !isLimit(e.Model) {
			continue
		}
		if !n.ownSettings[settingOfEdge(i, key)] {
			return false
		}
		overruled = true
	}
	return overruled
}

func (r *resolver) noteOverruled(c Cell, processes int) {
	if r.overruled == nil {
		r.overruled = map[string]bool{}
	}
	for _, s := range c.network.given {
		soFar, seen := r.overruled[s.Key]
		r.overruled[s.Key] = (soFar || !seen) && r.overrules(c, s.Key, processes)
	}
}

// checkOverruled refuses a setting that the results would show, although no edge of any cell had it.
func (r *resolver) checkOverruled() error {
	for _, key := range slices.Sorted(maps.Keys(r.overruled)) {
		if !r.overruled[key] {
			continue
		}
		err := fmt.Errorf("%s would have no effect, since every edge or link that could use it has its own: change it in the entry of graph or links", key)
		if given := r.get(key); len(given) > 0 {
			err = r.refuseIfNew(given[0], err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

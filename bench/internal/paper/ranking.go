package paper

import (
	"cmp"
	"slices"
)

// A ranking is one column of the paper's Table 1, read by one of our measures.
type ranking struct {
	measure string
	of      func(row) sample
	// order runs from least to most.
	order []algorithm
	// timed says that the host can change the figure.
	timed bool
}

var rankings = []ranking{
	{"messages", func(r row) sample { return r.messages }, []algorithm{ring, bully, yoyo}, false},
	{"hops", func(r row) sample { return r.hops }, []algorithm{bully, yoyo, ring}, false},
	{"time", func(r row) sample { return r.milliseconds }, []algorithm{bully, yoyo, ring}, true},
}

// verdict tests a ranking at one size, with Yo-Yo on one kind of graph. Any pair
// clearly the wrong way round refutes it, and it holds if all are clearly right.
func (c Comparison) verdict(r ranking, yoyoOn variant, size int) string {
	entrants := map[algorithm]row{bully: c.rows[bullyMesh][size], ring: c.rows[ringCycle][size], yoyo: c.rows[yoyoOn][size]}
	var refuted, tied string
	for i, less := range r.order {
		for _, more := range r.order[i+1:] {
			switch a, b := r.of(entrants[less]), r.of(entrants[more]); {
			case b.below(a):
				refuted = "no: " + more.name + " < " + less.name
			case !a.below(b):
				tied = "unclear: " + less.name + " ~ " + more.name
			}
		}
	}
	verdict := cmp.Or(refuted, tied, "holds")
	if r.timed && slices.ContainsFunc(r.order, func(a algorithm) bool { return entrants[a].hostBound > 0 }) {
		verdict += hostBoundMark
	}
	return verdict
}

package scenario

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/base/units"
)

// Limits on the size of a sweep.
const (
	maxNodes = 5000
	// maxVirtualNodes holds if every cell is virtual.
	maxVirtualNodes = 50_000
	maxCells        = 10_000
	maxTrials       = 1_000_000
)

// TooManyNodes is the error for a count above the limit.
type TooManyNodes int

func (n TooManyNodes) Error() string {
	return fmt.Sprintf("%d nodes are more than the limit of %d, or of %d with --network virtual", int(n), maxNodes, maxVirtualNodes)
}

// parseCounts reads numbers of nodes and ranges of them, and drops repeats.
func parseCounts(values []value) ([]int, error) {
	var counts []int
	seen := map[int]bool{}
	for _, v := range values {
		more, err := countsOf(v.text)
		if err != nil {
			return nil, v.wrap(err)
		}
		for _, n := range more {
			if !seen[n] {
				counts, seen[n] = append(counts, n), true
			}
		}
	}
	return counts, nil
}

// countsOf reads 15, 5..60 or 5..60:5.
func countsOf(text string) ([]int, error) {
	malformed := fmt.Errorf("%.60q is neither a whole number nor a range such as 5..60:5", text)
	written := []string{text}
	if units.IsRange(text) {
		r, err := units.ParseRange(text)
		if err != nil {
			return nil, err
		}
		last, _ := r.Last.Float64()
		if last > maxVirtualNodes {
			return nil, TooManyNodes(min(last, math.MaxInt32))
		}
		if written, err = r.Values(maxVirtualNodes + 1); err != nil {
			return nil, malformed
		}
	}
	var counts []int
	for _, one := range written {
		n, err := strconv.ParseInt(one, 10, 32)
		switch {
		case err != nil:
			return nil, malformed
		case n < 1:
			return nil, fmt.Errorf("%q: there must be at least 1 node", text)
		case n > maxVirtualNodes:
			return nil, TooManyNodes(n)
		}
		counts = append(counts, int(n))
	}
	return counts, nil
}

// spellOut replaces each range of an axis by its values. A manifest holds them already,
// so whatever looks like a range there is a program's text.
func spellOut(values []value) ([]value, error) {
	var all []value
	for _, v := range values {
		if !units.IsRange(v.text) || v.source != nil && v.source.isManifest {
			all = append(all, v)
			continue
		}
		r, err := units.ParseRange(v.text)
		if err != nil {
			return nil, v.wrap(err)
		}
		written, err := r.Values(maxCells)
		if err != nil {
			return nil, v.wrap(err)
		}
		for _, v.text = range written {
			all, v.glued = append(all, v), false
		}
		if len(all) > maxCells {
			return nil, v.wrap(errTooManyCells)
		}
	}
	return all, nil
}

// A Shard is part Index, from 0, of Count. The whole sweep is part 0 of 1.
type Shard struct{ Index, Count int }

// Holds keeps the cells that differ only in transport or backend on one host.
func (s Shard) Holds(c Cell) bool { return c.Group%s.Count == s.Index }

func parseShard(text string) (Shard, error) {
	before, after, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(strings.TrimSpace(before))
	count, countErr := strconv.Atoi(strings.TrimSpace(after))
	if indexErr != nil || countErr != nil || index < 0 || index >= count || count > maxCells {
		return Shard{}, fmt.Errorf("%.60q is not I/N with I from 0 to N-1 and N at most %d, such as 0/4", text, maxCells)
	}
	return Shard{index, count}, nil
}

// combinations lists every way to take one value from each axis; the last
// varies fastest.
func combinations(axes [][]value) ([][]value, error) {
	count := 1
	for _, axis := range axes {
		if count *= len(axis); count > maxCells {
			return nil, axis[0].wrap(errTooManyCells)
		}
	}
	all := make([][]value, count)
	for i := range all {
		all[i] = make([]value, len(axes))
		for a, rest := len(axes)-1, i; a >= 0; a-- {
			all[i][a], rest = axes[a][rest%len(axes[a])], rest/len(axes[a])
		}
	}
	return all, nil
}

var errTooManyCells = fmt.Errorf("the sweep has more than the limit of %d cells: shorten a list, or split the scenario", maxCells)

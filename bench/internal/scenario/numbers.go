package scenario

import (
	"fmt"
	"strconv"
	"strings"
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
		first, last, step, err := parseRange(v.text)
		if err != nil {
			return nil, v.wrap(err)
		}
		for n := first; n <= last; n += step {
			if !seen[n] {
				counts, seen[n] = append(counts, n), true
			}
		}
	}
	return counts, nil
}

// parseRange reads 15, 5..60 or 5..60:5.
func parseRange(text string) (first, last, step int, err error) {
	span, stride, stepped := strings.Cut(text, ":")
	from, to, ranged := strings.Cut(span, "..")
	if !ranged {
		to = from
	}
	if !stepped {
		stride = "1"
	}
	wellFormed := ranged || !stepped
	number := func(text string) int {
		n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
		wellFormed = wellFormed && err == nil
		return int(n)
	}
	first, last, step = number(from), number(to), number(stride)
	switch {
	case !wellFormed:
		err = fmt.Errorf("%.60q is neither a whole number nor a range such as 5..60:5", text)
	case first < 1:
		err = fmt.Errorf("%q: there must be at least 1 node", text)
	case last < first || step < 1:
		err = fmt.Errorf("the range %q must increase, in steps of at least 1", text)
	case last > maxVirtualNodes:
		err = TooManyNodes(last)
	}
	return first, last, step, err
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

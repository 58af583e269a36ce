// Package suggest words the error for a mistyped name.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestCompared keeps a huge input from costing a huge edit distance.
const longestCompared = 64

// Unknown says that name is no known thing, and gives the nearest that is.
func Unknown(thing, name string, known []string) error {
	if len(name) > longestCompared {
		name = name[:longestCompared] + "..."
	}
	if len(known) == 0 {
		return fmt.Errorf("unknown %s %q: there is none to choose from", thing, name)
	}
	distance := func(to string) int {
		return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(to))
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	// A name that shares so little is no slip of the hand, and a guess would mislead.
	if 3*distance(nearest) > 2*max(len(name), len(nearest)) {
		return fmt.Errorf("unknown %s %q (known: %s)", thing, name, strings.Join(known, ", "))
	}
	return fmt.Errorf("unknown %s %q: did you mean %q? (known: %s)", thing, name, nearest, strings.Join(known, ", "))
}

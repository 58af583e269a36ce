package summary

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lossybench/lossybench/internal/reports"
)

// particulars are what differs between two failures of one kind: quotations, lists and numbers.
var particulars = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("`[^`]*`|" + `"(?:[^"\\]|\\.)*"|\{.*\}|\[[^]]*\]|\([^)]*\)|(?:nodes? )?(?:\b(?:0x[0-9a-f]+|[nc]?\d[\d.a-zµ]*)(?:, | and |[-,])?)+`)
})

// Cause is the first line of a trial's error.
func Cause(t *reports.Trial) string {
	cause, _, _ := strings.Cut(t.Error, "\n")
	return cause
}

// KindOfFailure is equal for trials that failed in the same way, whichever nodes, times
// and values their errors name. It is not for display.
func KindOfFailure(t *reports.Trial) string {
	// What follows the first clause are details, such as the nodes that a timeout waited for.
	claim := particulars().ReplaceAllString(Cause(t), "")
	for _, end := range []string{";", ". "} {
		claim, _, _ = strings.Cut(claim, end)
	}
	return string(t.Status) + ": " + strings.Join(strings.Fields(strings.TrimSuffix(claim, ".")), " ")
}

// Failures groups the cell's trials of one status by their kind of failure, the commonest first.
func (c *Cell) Failures(status reports.Status) (groups [][]*reports.Trial) {
	groupOf := map[string]int{}
	for _, t := range c.Trials {
		if t.Status != status {
			continue
		}
		kind := KindOfFailure(t)
		if _, seen := groupOf[kind]; !seen {
			groupOf[kind], groups = len(groups), append(groups, nil)
		}
		groups[groupOf[kind]] = append(groups[groupOf[kind]], t)
	}
	slices.SortStableFunc(groups, func(a, b []*reports.Trial) int { return len(b) - len(a) })
	return groups
}

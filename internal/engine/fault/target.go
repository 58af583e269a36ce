package fault

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/lossybench/lossybench/internal/node"
)

// A Word is a target that is resolved when its fault applies: one of the
// constants, or a role of the workload.
type Word string

// The words that every workload knows.
const (
	Random Word = "random" // one node that the action can apply to
	All    Word = "all"
	Rest   Word = "rest" // the nodes that the fault's other targets leave
	Dead   Word = "dead"
)

var commonWords = []string{string(Random), string(All), string(Rest), string(Dead)}

// highestID bounds what a range may expand to.
const highestID = 1<<16 - 1

// A Target is a list of ids, or a word.
type Target struct {
	IDs  []node.ID
	Word Word
}

// IsRole says that only the workload's checker can resolve the target.
func (t Target) IsRole() bool {
	return t.Word != "" && !IsCommonWord(string(t.Word))
}

// IsCommonWord says that a name cannot be a role's.
func IsCommonWord(name string) bool { return slices.Contains(commonWords, name) }

// WithGroups returns a schedule in which the name of a fixed group stands for its nodes.
func WithGroups(schedule []Fault, groups map[string][]node.ID) []Fault {
	schedule = slices.Clone(schedule)
	for i, f := range schedule {
		schedule[i].Targets = slices.Clone(f.Targets)
		for j, target := range f.Targets {
			if ids := groups[string(target.Word)]; ids != nil && target.IsRole() {
				schedule[i].Targets[j] = Target{IDs: ids}
			}
		}
	}
	return schedule
}

func parseTargets(texts ...string) ([]Target, error) {
	targets := make([]Target, len(texts))
	for i, text := range texts {
		var err error
		if targets[i], err = parseTarget(strings.TrimSpace(text)); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

func parseTarget(text string) (Target, error) {
	if text == "" {
		return Target{}, errors.New("a target is missing: give ids like 3, 1-3 or 1,4, a role, or random")
	}
	if unicode.IsLetter(rune(text[0])) {
		return Target{Word: Word(text)}, nil
	}
	var ids []node.ID
	for item := range strings.SplitSeq(text, ",") {
		first, last, isRange := strings.Cut(item, "-")
		if !isRange {
			last = first
		}
		low, lowErr := strconv.Atoi(strings.TrimSpace(first))
		high, highErr := strconv.Atoi(strings.TrimSpace(last))
		if lowErr != nil || highErr != nil || low < 1 || low > high || high-low >= highestID-len(ids) {
			return Target{}, fmt.Errorf("%q is not a node id or an increasing range of ids (ids start at 1)", item)
		}
		for offset := range high - low + 1 {
			ids = append(ids, node.ID(low+offset))
		}
	}
	slices.Sort(ids)
	return Target{IDs: slices.Compact(ids)}, nil
}

// FormatIDs writes ids as a schedule does, such as "1-3,7".
func FormatIDs(ids []node.ID) string {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	var ranges []string
	for len(ids) > 0 {
		run := 1
		for run < len(ids) && ids[run] == ids[run-1]+1 {
			run++
		}
		text := strconv.Itoa(int(ids[0]))
		if run > 1 {
			text += "-" + strconv.Itoa(int(ids[run-1]))
		}
		ranges, ids = append(ranges, text), ids[run:]
	}
	return strings.Join(ranges, ",")
}

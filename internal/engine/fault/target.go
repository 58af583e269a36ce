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

// A Word selects nodes when its fault applies.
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

// A Target is some nodes: those with the ids, the holders of the roles, and those that the word selects.
type Target struct {
	IDs []node.ID
	// Roles can be resolved only by the workload's checker.
	Roles []string
	// Routers are those of Roles that [WithRouters] has found in the graph.
	Routers []string
	Word    Word
	// Among, if set, holds the ids and roles that the word selects from.
	Among *Target
}

// String writes the target as a schedule does.
func (t Target) String() string {
	var items []string
	if len(t.IDs) > 0 {
		items = append(items, FormatIDs(t.IDs))
	}
	items = slices.Concat(items, t.Roles, t.Routers)
	if t.Among != nil {
		items = append(items, string(t.Word)+" "+t.Among.String())
	} else if t.Word != "" {
		items = append(items, string(t.Word))
	}
	return strings.Join(items, ",")
}

// fixed says that the ids are the whole target.
func (t Target) fixed() bool { return t.Word == "" && len(t.Roles) == 0 }

// Roles lists the roles that a fault's targets name.
func (f Fault) Roles() []string {
	roles := f.roleEntries()
	for i, entry := range roles {
		roles[i] = roleName(entry)
	}
	return roles
}

func (f Fault) roleEntries() (roles []string) {
	for _, target := range f.Targets {
		roles = append(roles, target.Roles...)
		if target.Among != nil {
			roles = append(roles, target.Among.Roles...)
		}
	}
	return roles
}

// Candidates lists the nodes that the target may turn out to hold, given all that faults may touch.
func (t Target) Candidates(everyone []node.ID) []node.ID {
	switch {
	case len(t.Roles) > 0, t.Word != "" && t.Among == nil:
		return everyone
	case t.Among != nil:
		return inOrder(slices.Concat(t.IDs, t.Among.Candidates(everyone)))
	}
	return t.IDs
}

// CommonWords lists the words that every workload knows.
func CommonWords() []string { return slices.Clone(commonWords) }

// IsCommonWord says that a name cannot be a role's.
func IsCommonWord(name string) bool { return slices.Contains(commonWords, name) }

// WithGroups returns a schedule in which the name of a fixed group stands for its nodes.
func WithGroups(schedule []Fault, groups map[string][]node.ID) []Fault {
	schedule = slices.Clone(schedule)
	for i, f := range schedule {
		schedule[i].Targets = slices.Clone(f.Targets)
		for j, target := range f.Targets {
			schedule[i].Targets[j] = target.withGroups(groups)
		}
	}
	return schedule
}

func (t Target) withGroups(groups map[string][]node.ID) Target {
	roles := t.Roles
	t.Roles = nil
	for _, role := range roles {
		if groups[role] == nil {
			t.Roles = append(t.Roles, role)
		} else {
			t.IDs = inOrder(slices.Concat(t.IDs, groups[role]))
		}
	}
	if t.Among != nil {
		t.Among = new(t.Among.withGroups(groups))
	}
	return t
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

// parseTarget reads a list of ids, ranges and roles. It may end with a word, and the list that the word selects from.
func parseTarget(text string) (t Target, err error) {
	items := strings.Split(text, ",")
	for i, item := range items {
		item = strings.TrimSpace(item)
		word, among, limited := strings.Cut(item, " ")
		switch {
		case item == "":
			return t, errors.New("a target is missing: give ids like 3, 1-3 or 1,4, a role, or random")
		case !unicode.IsLetter(rune(item[0])):
			err = t.addRange(item)
		case !IsCommonWord(word):
			t.Roles = append(t.Roles, item)
		case t.Word != "":
			err = fmt.Errorf("one target cannot have both %s and %s", t.Word, word)
		case !limited:
			t.Word = Word(word)
		default:
			t.Word = Word(word)
			t.Among, err = parsePool(strings.Join(append([]string{among}, items[i+1:]...), ","))
		}
		if err != nil || t.Among != nil {
			break
		}
	}
	t.IDs = inOrder(t.IDs)
	return t, err
}

func parsePool(text string) (*Target, error) {
	pool, err := parseTarget(text)
	if err == nil && pool.Word != "" {
		err = fmt.Errorf("%q is no list to select from: give ids or roles, as in 'random server' or 'random 1-3'", text)
	}
	return &pool, err
}

func (t *Target) addRange(item string) error {
	first, last, isRange := strings.Cut(item, "-")
	if !isRange {
		last = first
	}
	low, lowErr := strconv.Atoi(strings.TrimSpace(first))
	high, highErr := strconv.Atoi(strings.TrimSpace(last))
	if lowErr != nil || highErr != nil || low < 1 || low > high || high-low >= highestID-len(t.IDs) {
		return fmt.Errorf("%q is not a node id or an increasing range of ids (ids start at 1)", item)
	}
	for offset := range high - low + 1 {
		t.IDs = append(t.IDs, node.ID(low+offset))
	}
	return nil
}

// inOrder returns a sorted copy without repeats.
func inOrder(ids []node.ID) []node.ID { return slices.Compact(slices.Sorted(slices.Values(ids))) }

// FormatIDs writes ids as a schedule does, such as "1-3,7".
func FormatIDs(ids []node.ID) string {
	ids = inOrder(ids)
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

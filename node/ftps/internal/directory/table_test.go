package directory

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/lossybench/lossybench/node/ftps/internal/stack"
)

var (
	sv   = stack.ViewSynchrony()
	svOT = stack.TotalOrder()
	mine = stack.Stack{Name: "mine"}
)

// place adds a topic for each QoS, and returns their groups, with 0 for a refusal.
func place(table *Table, limit int, stacks ...stack.Stack) (groups []int) {
	for _, s := range stacks {
		entry, ok := table.Place(strconv.Itoa(table.Len()), s, limit)
		if ok {
			table.Append(entry)
		}
		groups = append(groups, entry.Number)
	}
	return groups
}

func TestChoiceOfGroup(t *testing.T) {
	for name, test := range map[string]struct {
		limit  int
		stacks []stack.Stack
		want   string
	}{
		"a slot stays free for the unused QoS": {3, []stack.Stack{sv, sv, sv, sv, svOT, svOT}, "[1 2 1 2 3 3]"},
		"the least loaded of its own QoS":      {4, []stack.Stack{sv, sv, sv, sv, sv, svOT, sv, sv}, "[1 2 3 1 2 4 3 1]"},
		"a user's QoS leaves two slots":        {3, []stack.Stack{mine, mine, sv, sv, svOT}, "[1 1 2 2 3]"},
		"a user's QoS comes too late":          {3, []stack.Stack{sv, sv, mine, svOT}, "[1 2 0 3]"},
	} {
		if got := fmt.Sprint(place(new(Table), test.limit, test.stacks...)); got != test.want {
			t.Errorf("%s: got the groups %s, want %s", name, got, test.want)
		}
	}
}

func TestTruncateTakesBackTopicsAndGroups(t *testing.T) {
	stacks := []stack.Stack{sv, svOT, sv, sv, svOT, sv}
	for kept := range stacks {
		var cut, fresh Table
		place(&cut, 4, stacks...)
		cut.Truncate(kept)
		place(&fresh, 4, stacks[:kept]...)
		if _, found := cut.Find(strconv.Itoa(kept)); found {
			t.Errorf("topic %d is still there", kept)
		}
		if got, want := place(&cut, 4, svOT, svOT, sv, sv), place(&fresh, 4, svOT, svOT, sv, sv); !slices.Equal(got, want) {
			t.Errorf("after keeping %d, got the groups %v, want %v", kept, got, want)
		}
	}
}

func TestTopicsAreBounded(t *testing.T) {
	var table Table
	place(&table, MinGroups, slices.Repeat([]stack.Stack{sv}, MaxTopics)...)
	if _, ok := table.Place("more", sv, MinGroups); ok || table.Len() != MaxTopics {
		t.Errorf("with %d topics, room for another is %t", table.Len(), ok)
	}
}

func TestOnlyADurableEntryTakesThePlaceOfAnother(t *testing.T) {
	var table Table
	plain := Entry{Topic: "t", Number: 1, Stack: sv}
	for _, e := range []Entry{plain, DurableEntry("t"), plain, DurableEntry("t")} {
		table.Append(e)
	}
	if index, _ := table.Find("t"); index != 1 || table.Len() != 2 {
		t.Errorf("the topic is entry %d of %d", index, table.Len())
	}
	table.Truncate(1)
	if index, found := table.Find("t"); index != 0 || !found {
		t.Errorf("the first entry did not come back")
	}
	table.Truncate(0)
	if _, found := table.Find("t"); found {
		t.Errorf("the topic outlived both its entries")
	}
}

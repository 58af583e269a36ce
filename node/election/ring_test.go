package election

import "testing"

func TestALongListKeepsEveryIDInFewFields(t *testing.T) {
	const nodes, first = 2000, 700
	skipped := func(id int) bool { return id%333 == 0 || id == first-1 }
	fields := []int{1}
	for i := range nodes {
		if id := (first+i-1)%nodes + 1; !skipped(id) {
			fields = gather(fields, id)
		}
	}
	for id := 1; id <= nodes; id++ {
		if gathered(fields[1:], id) == skipped(id) {
			t.Errorf("node %d: gathered is %v", id, skipped(id))
		}
	}
	if len(fields) > longList+30 {
		t.Errorf("the list has %d fields", len(fields))
	}
}

package era

import (
	"reflect"
	"testing"
)

// damage has one dead node, and stops the packets from one node to another.
type damage struct{ dead, from, to int }

func (d damage) Alive(id int) bool         { return id != d.dead }
func (damage) Paused(int) bool             { return false }
func (damage) Incarnation(int) int         { return 0 }
func (d damage) Reaches(from, to int) bool { return from != d.from || to != d.to }

func history() Log[int] {
	return NewLog[int](4).After("cut", false, 10, damage{from: 2, to: 1}).After("kill", false, 20, damage{3, 2, 1}).After("heal", true, 30, damage{dead: 3})
}

func TestAMomentBelongsToTheEraOfTheLatestFault(t *testing.T) {
	log := history()
	if log.Index(9) != 0 || log.Index(10) != 1 || log.Index(99) != 3 || log.End(1) != 20 || log.End(3) != Forever {
		t.Errorf("got the eras %+v", log)
	}
	if begun := log.Begun(); len(begun) != 2 || begun.End(1) != Forever {
		t.Errorf("the faults that began are %+v", begun)
	}
	if !log.During(0, 9).InTouch(1, 2) || log.During(0, 10).InTouch(1, 2) || log.During(30, 40).InTouch(1, 3) || !log.During(30, 40).InTouch(3, 1) {
		t.Error("a peer is in touch exactly while it runs and is not cut off")
	}
}

func TestComponents(t *testing.T) {
	log, path := history(), [][]int{1: {2}, 2: {1, 3}, 3: {2, 4}, 4: {3}}
	for i, want := range [][][]int{{{1, 2, 3, 4}}, {{1}, {2, 3, 4}}, {{1}, {2}, {4}}, {{1, 2}, {4}}} {
		if got := log[i].Components(path); !reflect.DeepEqual(got, want) {
			t.Errorf("era %d of a path has %v, want %v", i, got, want)
		}
	}
	if got := log[2].Components(nil); !reflect.DeepEqual(got, [][]int{{1, 2, 4}}) {
		t.Errorf("a complete graph has %v", got)
	}
}

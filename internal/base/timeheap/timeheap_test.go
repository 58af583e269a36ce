package timeheap

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestAHeapAgreesWithASortedList(t *testing.T) {
	var (
		heap Heap[uint64]
		list []key // the value of each is its first order
	)
	values := map[Handle]uint64{}
	random := rand.New(rand.NewPCG(1, 0))
	for order := range uint64(20000) {
		due, action := time.Duration(random.IntN(50)), random.IntN(9)
		if len(list) == 0 || action < 3 || action < 6 && len(list) < 100 {
			handle := heap.Push(due, order, order)
			list, values[handle] = append(list, key{due, order, handle}), order
		} else if i := random.IntN(len(list)); action < 5 {
			list[i].due, list[i].order = due, order
			heap.Move(list[i].handle, due, order)
		} else {
			remove := func() uint64 { return heap.Remove(list[i].handle) }
			if action < 8 {
				i, remove = 0, heap.Pop
			}
			if got, want := remove(), values[list[i].handle]; got != want {
				t.Fatalf("step %d removed %d, want %d", order, got, want)
			}
			list = slices.Delete(list, i, i+1)
		}
		slices.SortFunc(list, func(a, b key) int { return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.order, b.order)) })
		if heap.Len() != len(list) || len(list) > 0 && heap.Next() != list[0].due {
			t.Fatalf("step %d: %d values, the first due at %d; want %v", order, heap.Len(), heap.Next(), list)
		}
	}
	if got := len(slices.Collect(heap.All())); got != len(list) {
		t.Errorf("All gave %d of %d values", got, len(list))
	}
}

// Package timeheap holds values until they are due. Unlike container/heap, it
// allocates nothing once it has grown, and it moves only small keys.
package timeheap

import (
	"iter"
	"math"
	"time"
)

// Never is when the first value of an empty heap is due.
const Never = time.Duration(math.MaxInt64)

// A Handle names a value until the value is popped or removed.
type Handle int32

type key struct {
	due    time.Duration
	order  uint64
	handle Handle
}

func (k key) before(other key) bool {
	return k.due < other.due || k.due == other.due && k.order < other.order
}

// A Heap is empty at first.
type Heap[T any] struct {
	// keys is the binary heap. The handles beyond its length, up to that of
	// values, are the free ones.
	keys []key
	// values and positions are indexed by handle.
	values    []T
	positions []int32
}

// Len is the number of values.
func (h *Heap[T]) Len() int { return len(h.keys) }

// Next is when the first value is due.
func (h *Heap[T]) Next() time.Duration {
	if len(h.keys) == 0 {
		return Never
	}
	return h.keys[0].due
}

// Precedes says that the heap has a value which comes before all of another's.
func (h *Heap[T]) Precedes(other *Heap[T]) bool {
	return len(h.keys) > 0 && (len(other.keys) == 0 || h.keys[0].before(other.keys[0]))
}

// Push adds a value. Among values that are due together, the lowest order is first.
func (h *Heap[T]) Push(due time.Duration, order uint64, value T) Handle {
	size := len(h.keys)
	if size == len(h.values) {
		h.keys = append(h.keys, key{handle: Handle(size)})
		h.values, h.positions = append(h.values, value), append(h.positions, 0)
	}
	h.keys = h.keys[:size+1]
	handle := h.keys[size].handle
	h.values[handle] = value
	h.place(size, key{due, order, handle})
	return handle
}

// Pop removes the first value, which must exist.
func (h *Heap[T]) Pop() T { return h.Remove(h.keys[0].handle) }

// Move gives a value another time and order.
func (h *Heap[T]) Move(handle Handle, due time.Duration, order uint64) {
	h.place(int(h.positions[handle]), key{due, order, handle})
}

// Remove takes out any value.
func (h *Heap[T]) Remove(handle Handle) T {
	size := len(h.keys) - 1
	last := h.keys[size]
	h.keys[size].handle = handle
	h.keys = h.keys[:size]
	if last.handle != handle {
		h.place(int(h.positions[handle]), last)
	}
	return h.values[handle]
}

// All yields the values in no particular order.
func (h *Heap[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, k := range h.keys {
			if !yield(h.values[k.handle]) {
				return
			}
		}
	}
}

// place moves the gap at i up or down until k fits there.
func (h *Heap[T]) place(i int, k key) {
	keys, positions, start := h.keys, h.positions, i
	for ; i > 0 && k.before(keys[(i-1)/2]); i = (i - 1) / 2 {
		keys[i] = keys[(i-1)/2]
		positions[keys[i].handle] = int32(i)
	}
	for child := 2*i + 1; i >= start && child < len(keys); i, child = child, 2*child+1 {
		if child+1 < len(keys) && keys[child+1].before(keys[child]) {
			child++
		}
		if !keys[child].before(k) {
			break
		}
		keys[i] = keys[child]
		positions[keys[i].handle] = int32(i)
	}
	keys[i], positions[k.handle] = k, int32(i)
}

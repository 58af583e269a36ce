package model

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"sort"
)

func deltas(least, most int) func(*source) Generator {
	return func(s *source) Generator {
		return withReads(s, func(int) Request { return Request{Type: "add", Delta: Number(least + s.random.IntN(most-least+1))} })
	}
}

// checkCounter demands that each final read is the sum of all certain deltas and any of the uncertain ones.
func checkCounter(h *History) error {
	var adds []*Operation
	certain, owed, uncertain := 0, false, map[int]int{}
	for _, op := range h.Load() {
		if op.Request.Type == Read || op.Status == Failed {
			continue
		}
		adds = append(adds, op)
		if h.Survived(op) {
			certain, owed = certain+op.Request.Delta.number(), true
		} else {
			uncertain[op.Request.Delta.number()]++
		}
	}
	if err := checkCounterBounds(h, adds); err != nil {
		return err
	}
	reads, err := h.FinalReads()
	if err != nil {
		return err
	}
	least, sums := subsetSums(uncertain)
	least += certain
	for _, op := range reads {
		value, whole := WholeNumber(op.result)
		if whole && value >= least && value < least+sums.BitLen() && sums.Bit(value-least) == 1 {
			continue
		}
		want := fmt.Sprintf("the acknowledged deltas add up to %d", certain)
		if len(uncertain) > 0 {
			want += fmt.Sprintf(", and those with an unknown outcome allow only certain sums from %d to %d", least, least+sums.BitLen()-1)
		}
		return violated([]*Operation{op}, "the final read of %s returned %s, but %s. %s", DescribeNode(op.Node), Excerpt(op.result), want, h.afterSettling())
	}
	if !owed {
		return nothingOwed()
	}
	return nil
}

// checkCounterBounds lets a read during the load be as stale as it likes, but not beyond what the deltas so far can reach.
func checkCounterBounds(h *History, adds []*Operation) error {
	slices.SortFunc(adds, func(a, b *Operation) int { return cmp.Compare(a.Due, b.Due) })
	least, most := make([]int, len(adds)+1), make([]int, len(adds)+1)
	for i, op := range adds {
		delta := op.Request.Delta.number()
		least[i+1], most[i+1] = least[i]+min(delta, 0), most[i]+max(delta, 0)
	}
	for _, op := range h.Load() {
		h.step()
		if op.Request.Type != Read || op.Status != Succeeded {
			continue
		}
		sent := sort.Search(len(adds), func(i int) bool { return adds[i].Due > op.Returned() })
		value, whole := WholeNumber(op.result)
		if !whole || value < least[sent] || value > most[sent] {
			return violated([]*Operation{op}, "a read returned %s, but the deltas that clients had sent allow only whole numbers from %d to %d",
				Excerpt(op.result), least[sent], most[sent])
		}
	}
	return nil
}

// subsetSums takes numbers with their counts. Bit i of sums says that some of them add up to least + i.
func subsetSums(counts map[int]int) (least int, sums *big.Int) {
	sums = big.NewInt(1)
	for _, number := range slices.Sorted(maps.Keys(counts)) {
		least += min(number, 0) * counts[number]
		// Bundles of 1, 2, 4 and so on can make up any count.
		for left, bundle := counts[number], 1; left > 0; left, bundle = left-bundle, 2*bundle {
			sums.Or(sums, new(big.Int).Lsh(sums, uint(max(number, -number)*min(bundle, left))))
		}
	}
	return least, sums
}

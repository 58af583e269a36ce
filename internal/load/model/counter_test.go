package model

import (
	"maps"
	"testing"
)

func TestSubsetSumsAgreeWithBruteForce(t *testing.T) {
	counts, want := map[int]int{-4: 3, 5: 6, 3: 1}, map[int]bool{0: true}
	for number, count := range counts {
		for range count {
			for sum := range maps.Clone(want) {
				want[sum+number] = true
			}
		}
	}
	least, sums := subsetSums(counts)
	for sum := -20; sum < 50; sum++ {
		if got := sum >= least && sums.Bit(sum-least) == 1; got != want[sum] {
			t.Errorf("%d is a sum: got %t", sum, got)
		}
	}
}

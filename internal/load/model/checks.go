package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
)

func checkEcho(h *History) error {
	for _, op := range h.Operations {
		if op.Status == Succeeded && Canonical(op.result) != string(Encode(op.Request.Echo)) {
			return fmt.Errorf("an echo differs from its request: %s", op)
		}
	}
	return nil
}

func checkUniqueIDs(h *History) error {
	first := map[string]*Operation{}
	for _, op := range h.Operations {
		if op.Status != Succeeded {
			continue
		}
		id := Canonical(op.result)
		if first[id] != nil {
			return fmt.Errorf("the id %s was handed out twice:\n  %s\n  %s", Excerpt([]byte(id)), first[id], op)
		}
		first[id] = op
	}
	return nil
}

// WholeNumbers takes null for an empty list, as Go prints one so.
func WholeNumbers(list json.RawMessage) ([]int, error) {
	var items []json.RawMessage
	if json.Unmarshal(list, &items) != nil {
		return nil, errors.New("a read returned something other than a list")
	}
	numbers := make([]int, len(items))
	for i, item := range items {
		var ok bool
		if numbers[i], ok = WholeNumber(item); !ok {
			return nil, fmt.Errorf("a read returned the value %s, which no client sent", Excerpt(item))
		}
	}
	return numbers, nil
}

// checkSet demands that reads hold only values which may have been added, and that
// each final read holds every value which a surviving node acknowledged or returned.
func checkSet(h *History) error {
	// Each value is the id of its operation. witnesses holds what shows that it must not be lost.
	witnesses := make([]*Operation, len(h.Load())+1)
	for _, op := range h.Operations {
		if op.Request.Type != Read && h.Survived(op) {
			witnesses[op.Request.MsgID] = op
		}
	}
	for _, op := range h.Operations {
		if op.Request.Type != Read || op.Status != Succeeded {
			continue
		}
		values, err := WholeNumbers(op.result)
		if err != nil {
			return fmt.Errorf("%w: %s", err, op)
		}
		for _, value := range values {
			switch {
			case value < 1 || value > len(h.Load()) || h.Operations[value-1].Request.Type == Read || h.Operations[value-1].Due > op.Returned():
				return fmt.Errorf("a read returned the value %d, which no client had sent: %s", value, op)
			case h.Operations[value-1].Status == Failed:
				return fmt.Errorf("a read returned the value %d, although adding it had definitely failed:\n  %s\n  %s", value, h.Operations[value-1], op)
			case witnesses[value] == nil && h.Survived(op):
				witnesses[value] = op
			}
		}
	}
	return checkNothingLost(h, witnesses)
}

func checkNothingLost(h *History, witnesses []*Operation) error {
	reads, err := h.FinalReads()
	if err != nil {
		return err
	}
	lacking := map[int][]string{}
	first, owed := 0, 0
	for _, op := range reads {
		has := make([]bool, len(witnesses))
		values, _ := WholeNumbers(op.result)
		for _, value := range values {
			has[value] = true
		}
		owed = 0
		for value, witness := range witnesses {
			if witness == nil {
				continue
			}
			if owed++; !has[value] {
				lacking[value] = append(lacking[value], NodeName(op.Node))
				first = min(cmp.Or(first, value), value)
			}
		}
	}
	if first == 0 {
		return nil
	}
	return fmt.Errorf("the value %d was lost: %s, but the final reads of %s lack it, after %s to settle. In all, %d of %d values were lost",
		first, witnesses[first], strings.Join(lacking[first], ", "), h.Settle, len(lacking), owed)
}

// checkCounter demands that each final read is the sum of all certain deltas and any of the uncertain ones.
func checkCounter(h *History) error {
	reads, err := h.FinalReads()
	if err != nil {
		return err
	}
	certain, uncertain := 0, map[int]int{}
	for _, op := range h.Operations {
		switch {
		case op.Request.Type == Read || op.Status == Failed:
		case h.Survived(op):
			certain += op.Request.Delta.number()
		default:
			uncertain[op.Request.Delta.number()]++
		}
	}
	least, sums := subsetSums(uncertain)
	least += certain
	for _, op := range reads {
		value, whole := WholeNumber(op.result)
		if whole && value >= least && sums.Bit(value-least) == 1 {
			continue
		}
		want := fmt.Sprintf("the acknowledged deltas add up to %d", certain)
		if len(uncertain) > 0 {
			want += fmt.Sprintf(", and those with an unknown outcome allow only certain sums from %d to %d", least, least+sums.BitLen()-1)
		}
		return fmt.Errorf("the final read of %s returned %s after %s to settle, but %s", DescribeNode(op.Node), Excerpt(op.result), h.Settle, want)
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

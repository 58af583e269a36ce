package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

func newBroadcasts(s *source) Generator {
	return withReads(s, func(id int) Request { return Request{Type: "broadcast", Message: s.values.of(valueOf(id))} })
}

func newElements(s *source) Generator {
	return withReads(s, func(id int) Request { return Request{Type: "add", Element: s.values.of(valueOf(id))} })
}

// AddsIn returns the ids of the operations whose values are in the result of a read. It returns none if that is wrong.
func (s Settings) AddsIn(result json.RawMessage) []int {
	ids, _ := s.values.list(s.values.shorten(result))
	for i := range ids {
		ids[i]++
	}
	return ids
}

// list takes null for an empty list, as Go prints one so. The text is valid JSON, so
// any piece between two commas that is not a whole item is no value either.
func (v values) list(text []byte) (numbers []int, err error) {
	if string(text) == null {
		return nil, nil
	}
	if !bytes.HasPrefix(text, []byte("[")) {
		return nil, errors.New("a read returned something other than a list")
	}
	items := bytes.TrimSpace(text[1 : len(text)-1])
	if len(items) == 0 {
		return nil, nil
	}
	for item := range bytes.SplitSeq(items, []byte(",")) {
		number, ok := v.number(bytes.TrimSpace(item))
		if !ok {
			return nil, fmt.Errorf("a read returned the value %s, which no client sent", Excerpt(item))
		}
		numbers = append(numbers, number)
	}
	return numbers, nil
}

// checkSet demands that reads hold only values which may have been added, and that
// each final read holds every value which a surviving node acknowledged or returned.
func checkSet(h *History) error {
	// owed holds, for each value, what shows that it must not be lost.
	owed := make([]*Operation, len(h.byID))
	for _, op := range h.Load() {
		if op.Request.Type != Read && h.Survived(op) {
			owed[valueOf(op.Request.MsgID)] = op
		}
	}
	for _, op := range h.Operations {
		h.step()
		if op.Request.Type != Read || op.Status != Succeeded {
			continue
		}
		values, err := h.values.list(op.result)
		if err != nil {
			return violated([]*Operation{op}, "%v", err)
		}
		for _, value := range values {
			h.step()
			switch add := h.writerOf(value); {
			case add == nil || add.Request.Type == Read:
				return violated([]*Operation{op}, "a read returned the value %d, which no client sent", value)
			case add.Due > op.Returned():
				return violated([]*Operation{op, add}, "a read returned the value %d, which no client had sent yet", value)
			case add.Status == Failed:
				return violated([]*Operation{op, add}, "a read returned the value %d, although adding it had definitely failed", value)
			case owed[value] == nil && h.Survived(op):
				owed[value] = op
			}
		}
	}
	return checkNothingLost(h, owed)
}

func checkNothingLost(h *History, owed []*Operation) error {
	reads, err := h.FinalReads()
	if err != nil {
		return err
	}
	has := make([][]bool, len(reads))
	for i, op := range reads {
		has[i] = make([]bool, len(owed))
		values, _ := h.values.list(op.result)
		for _, value := range values {
			has[i][value] = true
		}
	}
	var lost []int
	total := 0
	for value, op := range owed {
		if op == nil {
			continue
		}
		total++
		if slices.ContainsFunc(has, func(values []bool) bool { return !values[value] }) {
			lost = append(lost, value)
		}
	}
	if total == 0 {
		return nothingOwed()
	}
	if lost == nil {
		return nil
	}
	var names []string
	var lacking *Operation
	for i, op := range reads {
		if !has[i][lost[0]] {
			names, lacking = append(names, NodeName(op.Node)), op
		}
	}
	return violated([]*Operation{owed[lost[0]], lacking}, "the value %d was lost: the final reads of %s lack it. In all, %d of %d values were lost. %s",
		lost[0], strings.Join(names, ", "), len(lost), total, h.afterSettling())
}

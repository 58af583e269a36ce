package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
)

const (
	// Of a kind of request, one in leastShare must be served, or else enoughServed of them:
	// an overloaded system serves a small share, but still shows what it does.
	leastShare, enoughServed = 10, 100
	// If fewer than leastTried came before any fault, it may be chance that none was served.
	leastTried = 3

	slowAdvice = "If the nodes are only slow, lower op-rate (Maelstrom's default is 5)"
)

// A tally counts the requests of one kind. The early ones fell due before any fault.
type tally struct {
	kind               string
	sent, served       int
	early, earlyServed int
	unserved           *Operation
}

func (t *tally) isEnough() bool {
	if t.served == 0 && t.early >= leastTried {
		return false
	}
	servedUntilFault := t.earlyServed > 0 && 2*t.earlyServed >= t.early
	return t.served >= min(t.sent/leastShare, enoughServed) || servedUntilFault
}

// checkProgress refuses a history that shows too little. A node that does nothing never gives a wrong answer.
func (h *History) checkProgress() error {
	load := h.Load()
	if len(load) == 0 {
		return node.NoVerdict{Err: errors.New("the clients started no operation")}
	}
	if !slices.ContainsFunc(load, func(op *Operation) bool { return op.Status == Succeeded && !op.Request.onlyReads() }) {
		what, advice := "operation", adviceOn(load[0])
		if slices.ContainsFunc(load, func(op *Operation) bool { return op.Status == Succeeded }) {
			what = "operation other than a read"
		}
		if !slices.ContainsFunc(load, func(op *Operation) bool { return op.Answer != nil }) {
			advice = `. An answer must go to the request's "src", with the request's "msg_id" as its "in_reply_to"` + advice
		}
		return node.NoVerdict{Err: fmt.Errorf("no %s succeeded, out of %d operations. In the first, %s%s", what, len(load), load[0], advice)}
	}
	for _, t := range h.tallies() {
		if !t.isEnough() {
			return node.NoVerdict{Err: fmt.Errorf("only %d of %d %s requests were served, which is too few to check. In the first of the others, %s%s",
				t.served, t.sent, t.kind, t.unserved, adviceOn(t.unserved))}
		}
	}
	return nil
}

func (h *History) tallies() (tallies []tally) {
	for _, op := range h.Load() {
		kind := op.Request.Type
		if kind == txn && op.Request.onlyReads() {
			kind = "read-only txn"
		}
		i := slices.IndexFunc(tallies, func(t tally) bool { return t.kind == kind })
		if i < 0 {
			i, tallies = len(tallies), append(tallies, tally{kind: kind})
		}
		t, early := &tallies[i], 0
		if h.FirstFault == 0 || op.Due < h.FirstFault {
			early = 1
		}
		t.sent, t.early = t.sent+1, t.early+early
		if op.Served() {
			t.served, t.earlyServed = t.served+1, t.earlyServed+early
		} else {
			t.unserved = cmp.Or(t.unserved, op)
		}
	}
	return tallies
}

// adviceOn follows the description of an operation that was not served.
func adviceOn(op *Operation) string {
	if op.Answer != nil {
		return ""
	}
	return ". " + slowAdvice + ", or raise op-timeout"
}

// afterSettling ends the claim that a final read lacks something.
func (h *History) afterSettling() string {
	return fmt.Sprintf("They had %s to settle. %s, or raise settle", h.Settle, slowAdvice)
}

// nothingOwed is for a model that lets a killed node take its updates with it.
func nothingOwed() error {
	return node.NoVerdict{Err: errors.New("every update that succeeded was on a node that was killed later, so the final reads can show nothing. Make the load outlast the faults")}
}

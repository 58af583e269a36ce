package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

const ms = time.Millisecond

// historyOf reads one operation from each line: its node, its two times in
// milliseconds, its request and its answer. The answer - is none, and one that
// starts with ! is an error code. The node of a final read ends with a dot.
func historyOf(t *testing.T, workload string, lines ...string) *History {
	t.Helper()
	m := Named(workload)
	h := NewHistory(Settings{Model: m, checkTimeout: time.Minute})
	for i, line := range lines {
		op := &Operation{Status: Succeeded}
		var name, asked, answer string
		if _, err := fmt.Sscan(line, &name, &op.Due, &op.Ended, &asked, &answer); err != nil {
			t.Fatal(line, err)
		}
		op.Node, op.Final, op.Due, op.Ended = node.ID(name[1]-'0'+1), len(name) > 2, op.Due*ms, op.Ended*ms
		op.Request = requestOf(i+1, asked)
		if op.Final {
			h.Alive = append(h.Alive, op.Node)
		}
		switch _, err := fmt.Sscanf(answer, "!%d", &op.Code); {
		case answer == "-":
			op.Status = Unknown
		case err == nil:
			op.SetAnswer(fmt.Appendf(nil, `{"type":"error","code":%d}`, op.Code))
		default:
			op.Answer = fmt.Appendf(nil, `{"type":"%s_ok",%q:%s}`, op.Request.Type, cmp.Or(m.Results[op.Request.Type], "x"), strings.Replace(answer, "ok", "0", 1))
		}
		if err := h.checkAnswer(op); err != nil {
			t.Fatal(err)
		}
		h.Operations = append(h.Operations, op)
	}
	return h
}

// requestOf reads TYPE or TYPE:NUMBER. An update writes its own id.
func requestOf(id int, text string) Request {
	kind, argument, _ := strings.Cut(text, ":")
	number, _ := WholeNumber(json.RawMessage(argument))
	r := Request{Type: kind, MsgID: id, Key: "1"}
	switch kind {
	case "write":
		r.Value = Number(id)
	case "cas":
		r.From, r.To = Number(number), Number(id)
	case "add":
		r.Delta = Number(number)
	case "echo":
		r.Echo = argument
	}
	return r
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestChecks(t *testing.T) {
	for _, c := range []struct{ name, workload, history, want string }{
		{"an escaped echo", "echo", `n0 1 2 echo:a "\u0061"`, ""},
		{"another echo", "echo", `n0 1 2 echo:a "b"`, "differs"},
		{"ids of any type", "unique-ids", `n0 1 2 generate 1; n1 1 2 generate "1"; n0 3 4 generate [1]`, ""},
		{"large ids", "unique-ids", `n0 1 2 generate 9007199254740992; n1 1 2 generate 9007199254740993`, ""},
		{"ids in two spellings", "unique-ids", `n0 1 2 generate {"a":1,"b":2}; n1 1 2 generate {"b":2,"a":1}`, "twice"},

		{"a stale read", "g-set", "n0 1 2 add ok; n1 3 4 read null; n0. 9 9 read [1]; n1. 9 9 read [1.0]", ""},
		{"a lost value", "g-set", "n0 1 2 add ok; n0. 9 9 read [1]; n1. 9 9 read []", "the final reads of n1 lack it"},
		{"an unknown add that vanished", "g-set", "n0 1 2 add -; n0 1 2 add !13; n0. 9 9 read []", ""},
		{"an unknown add that was seen", "g-set", "n0 1 2 add -; n0. 9 9 read [1]; n1. 9 9 read []", "the value 1 was lost"},
		{"a failed add that was seen", "g-set", "n0 1 2 add !11; n0. 9 9 read [1]", "definitely failed"},
		{"a value from nowhere", "broadcast", "n0 1 2 broadcast ok; n0. 9 9 read [1,7]", "the value 7, which no client had sent"},
		{"a value from the future", "broadcast", "n0 1 2 read [2]; n0 3 4 broadcast ok; n0. 9 9 read [2]", "no client had sent"},
		{"a value as text", "broadcast", `n0 1 2 broadcast ok; n0. 9 9 read ["1"]`, "no client sent"},
		{"no final read", "broadcast", "n0 1 2 broadcast ok; n0. 9 9 read -", "no final read of n0"},

		{"a sum", "pn-counter", "n0 1 2 add:5 ok; n1 1 2 add:-2 ok; n1 1 2 add:4 !11; n0. 9 9 read 3", ""},
		{"a failed delta in the sum", "pn-counter", "n0 1 2 add:5 ok; n1 1 2 add:4 !11; n0. 9 9 read 9", "add up to 5"},
		{"some unknown deltas", "pn-counter", "n0 1 2 add:5 ok; n0 1 2 add:-3 -; n0 1 2 add:4 -; n0. 9 9 read 6", ""},
		{"a gap between the sums", "pn-counter", "n0 1 2 add:5 ok; n0 1 2 add:-3 -; n0 1 2 add:4 -; n0. 9 9 read 7", "certain sums from 2 to 9"},

		{"a concurrent read", "lin-kv", "n0 1 2 write ok; n0 3 9 write ok; n1 4 5 read 1; n1 6 7 read 2", ""},
		{"a read that goes back", "lin-kv", "n0 1 2 write ok; n0 3 9 write ok; n1 4 5 read 2; n1 6 7 read 1", "not linearizable"},
		{"a write after its timeout", "lin-kv", "n0 1 2 write -; n0 3 4 write ok; n1 5 6 read 2; n1 7 8 read 1", ""},
		{"a failed write that was read", "lin-kv", "n0 1 2 write !11; n1 5 6 read 1", "not linearizable"},
		{"a key that vanished", "lin-kv", "n0 1 2 write ok; n1 5 6 read !20", "not linearizable"},
		{"two winners of one cas", "lin-kv", "n0 1 9 write ok; n0 1 9 cas:1 ok; n1 1 9 cas:1 ok", "not linearizable"},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := historyOf(t, c.workload, strings.Split(c.history, ";")...)
			expectError(t, h.Model.check(h), c.want)
		})
	}
}

func TestAKilledNodeMayTakeItsValuesWithIt(t *testing.T) {
	h := historyOf(t, "g-set", "n0 1 2 add ok", "n0 5 6 add ok", "n1. 9 9 read []")
	h.Died[1] = 7 * ms
	expectError(t, h.Model.check(h), "")
	h.Died[1] = 3 * ms
	expectError(t, h.Model.check(h), "the value 2 was lost")
}

func TestAHistoryNeedsAnUpdateThatSucceeded(t *testing.T) {
	expectError(t, historyOf(t, "lin-kv", "n0 1 2 write !11", "n0 1 2 read -").checkProgress(), "no operation succeeded")
	expectError(t, historyOf(t, "g-set", "n0 1 2 add -", "n0 1 2 read []").checkProgress(), "no operation other than a read succeeded")
}

func TestAnUndecidedCheckFails(t *testing.T) {
	h := historyOf(t, "lin-kv", "n0 1 2 write ok")
	h.checkTimeout = 0
	expectError(t, h.Model.check(h), "undecided")
}

func TestEvidenceIsTheSmallest(t *testing.T) {
	h := historyOf(t, "lin-kv", "n0 1 2 write ok", "n0 3 4 read 1", "n0 5 6 write ok", "n0 7 8 read 3", "n0 9 10 cas:3 ok", "n1 11 12 read 3", "n0 13 14 write ok")
	lines := strings.Split(fmt.Sprint(h.Model.check(h)), "\n")[1:]
	if len(lines) != 3 || !strings.Contains(lines[0], `"msg_id":3`) || !strings.Contains(lines[1], `"msg_id":5`) || !strings.Contains(lines[2], `"msg_id":6`) {
		t.Errorf("got the evidence %q", lines)
	}
}

// canOrder tries every order of the operations, and every subset of those with an unknown outcome.
func canOrder(left []*Operation, value int) bool {
	if !slices.ContainsFunc(left, func(op *Operation) bool { return op.Status == Succeeded }) {
		return true
	}
	for i, op := range left {
		mustWait := slices.ContainsFunc(left, func(other *Operation) bool { return other.Status == Succeeded && other.Ended < op.Due })
		r := op.Request
		if mustWait || r.Type == Read && string(op.result) != fmt.Sprint(value) || r.Type == "cas" && r.From.number() != value {
			continue
		}
		if canOrder(slices.Delete(slices.Clone(left), i, i+1), cmp.Or(r.Value.number(), r.To.number(), value)) {
			return true
		}
	}
	return false
}

func TestLinearizabilityAgreesWithBruteForce(t *testing.T) {
	random, verdicts := rand.New(rand.NewPCG(1, 1)), map[bool]int{}
	for range 1000 {
		lines, updates := []string{"n0 1 2 write ok"}, []int{1}
		for id := 2; id <= 6; id++ {
			earlier, end := updates[random.IntN(len(updates))], []string{"ok", "ok", "-"}[random.IntN(3)]
			choice := random.IntN(3)
			asked := []string{fmt.Sprint("read ", earlier), "write " + end, fmt.Sprintf("cas:%d %s", earlier, end)}[choice]
			if lines = append(lines, fmt.Sprintf("n0 %d %d %s", 2*id, 2*id+1+2*random.IntN(3), asked)); choice > 0 {
				updates = append(updates, id)
			}
		}
		h := historyOf(t, "lin-kv", lines...)
		want := canOrder(h.Operations, absent)
		if err := h.Model.check(h); (err == nil) != want {
			t.Fatalf("%q can be ordered: %t, but the check says: %v", lines, want, err)
		}
		verdicts[want]++
	}
	if min(verdicts[true], verdicts[false]) < 100 {
		t.Errorf("the histories are one-sided: %v", verdicts)
	}
}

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

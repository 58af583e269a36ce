package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

const ms = time.Millisecond

// settingsOf reads a model's name, and then KEY=VALUE for its parameters.
func settingsOf(t testing.TB, text string) Settings {
	t.Helper()
	words, inputs := strings.Fields(text), map[string]string{}
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		inputs[key] = value
	}
	m := Named(words[0])
	params, err := node.ResolveParams(m.Params, inputs)
	if err != nil {
		t.Fatal(err)
	}
	return m.With(1, params)
}

// historyOf reads operations with semicolons between them. Each has its node, its two times
// in milliseconds, its request and its result. The result - is none, and one that starts with !
// is an error code. The node of a final read ends with a dot. The operations are numbered from 0.
func historyOf(t *testing.T, settings, text string) *History {
	t.Helper()
	h := NewHistory(settingsOf(t, settings))
	for i, line := range strings.Split(text, ";") {
		op := &Operation{Status: Unknown}
		var name, asked, answer string
		if _, err := fmt.Sscan(line, &name, &op.Due, &op.Ended, &asked, &answer); err != nil {
			t.Fatal(line, err)
		}
		op.Node, op.Client, op.Final, op.Due, op.Ended = node.ID(name[1]-'0'+1), "c"+name[1:2], len(name) > 2, op.Due*ms, op.Ended*ms
		op.Request = requestOf(i, asked)
		if op.Final && !slices.Contains(h.Alive, op.Node) {
			h.Alive = append(h.Alive, op.Node)
		}
		switch {
		case answer == "-":
		case answer[0] == '!':
			op.SetAnswer(fmt.Appendf(nil, `{"type":"error","code":%s}`, answer[1:]))
		case op.Request.Type == txn:
			op.SetAnswer(Encode(struct {
				Type string `json:"type"`
				Txn  []Step `json:"txn"`
			}{"txn_ok", filledIn(op.Request.Txn, strings.Split(answer, ","))}))
		default:
			op.SetAnswer(fmt.Appendf(nil, `{"type":"%s_ok",%q:%s}`, op.Request.Type, cmp.Or(h.Model.Results[op.Request.Type], "x"), strings.Replace(answer, "ok", "0", 1)))
		}
		if err := h.Add(op); err != nil {
			t.Fatal(err)
		}
	}
	return h
}

// requestOf reads TYPE or TYPE:ARGUMENT. An update writes its own number. A transaction is
// a list such as r1,w2, in which each write has four times that number, plus its place.
func requestOf(number int, text string) Request {
	kind, argument, _ := strings.Cut(text, ":")
	r, value := Request{Type: kind, MsgID: number + 1}, Number(number)
	offset, _ := strconv.Atoi(argument)
	switch kind {
	case Read:
		r.Key = "0"
	case write:
		r.Key, r.Value = "0", value
	case cas:
		r.Key, r.From, r.To = "0", JSON(argument), value
	case "add":
		r.Delta = JSON(argument)
	case "echo":
		r.Echo = argument
	case send:
		r.Key, r.Msg = `"0"`, value
	case poll, commitOffsets:
		r.Offsets = map[string]int{"0": offset}
	case listOffsets:
		r.Keys = []string{"0"}
	case txn:
		for i, step := range strings.Split(argument, ",") {
			r.Txn = append(r.Txn, Step{Kind: step[:1], Key: JSON(step[1:])})
			if step[0] == 'w' {
				r.Txn[i].Value = Number(number*mostSteps + i)
			}
		}
	}
	return r
}

func filledIn(steps []Step, reads []string) []Step {
	steps = slices.Clone(steps)
	for i := range steps {
		if !steps[i].writes() {
			steps[i].Value, reads = JSON(reads[0]), reads[1:]
		}
	}
	return steps
}

// expect takes "" for a pass, a text that starts with ? for no verdict, and any other for a violation.
func expect(t testing.TB, err error, want string) {
	t.Helper()
	text, undecided := strings.CutPrefix(want, "?")
	_, noVerdict := errors.AsType[node.NoVerdict](err)
	if (err == nil) != (want == "") || err != nil && (noVerdict != undecided || !strings.Contains(err.Error(), text)) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestSmallHistories(t *testing.T) {
	for _, c := range []struct{ name, settings, history, want string }{
		{"an escaped echo", "echo", `n0 1 2 echo:a "\u0061"`, ""},
		{"another echo", "echo", `n0 1 2 echo:a "b"`, "differs"},
		{"ids of any type", "unique-ids", `n0 1 2 generate 1; n1 1 2 generate "1"; n0 3 4 generate [1]`, ""},
		{"large ids", "unique-ids", `n0 1 2 generate 9007199254740992; n1 1 2 generate 9007199254740993`, ""},
		{"ids in two spellings", "unique-ids", `n0 1 2 generate {"a":1,"b":2}; n1 1 2 generate {"b":2,"a":1}`, "twice"},

		{"a stale read", "g-set", "n0 1 2 add ok; n1 3 4 read null; n0. 9 9 read [0]; n1. 9 9 read [0.0]", ""},
		{"a lost value", "g-set", "n0 1 2 add ok; n0. 9 9 read [0]; n1. 9 9 read []", "the final reads of n1 lack it"},
		{"an unknown add that vanished", "g-set", "n0 1 2 add ok; n0 1 2 add -; n0 1 2 add !13; n0. 9 9 read [0]", ""},
		{"an unknown add that was seen", "g-set", "n0 1 2 add -; n0. 9 9 read [0]; n1. 9 9 read []", "the value 0 was lost"},
		{"a failed add that was seen", "g-set", "n0 1 2 add !11; n0. 9 9 read [0]", "definitely failed"},
		{"a value from nowhere", "broadcast", "n0 1 2 broadcast ok; n0. 9 9 read [0,7]", "the value 7, which no client sent"},
		{"a value from the future", "broadcast", "n0 1 2 read [1]; n0 3 4 broadcast ok; n0. 9 9 read [1]", "no client had sent yet"},
		{"a value as text", "broadcast", `n0 1 2 broadcast ok; n0. 9 9 read ["0"]`, "no client sent"},
		{"a list in a list", "broadcast", `n0 1 2 broadcast ok; n0. 9 9 read [[0,0,0]]`, "no client sent"},
		{"no final read", "broadcast", "n0 1 2 broadcast ok; n0. 9 9 read -", "?op-rate"},
		{"only reads", "g-set", "n0 1 2 add -; n0 1 2 read []; n0. 9 9 read []", "?no operation other than a read succeeded"},

		{"a sum", "pn-counter", "n0 1 2 add:5 ok; n1 1 2 add:-2 ok; n1 1 2 add:4 !11; n1 3 4 read -2; n0. 9 9 read 3", ""},
		{"a failed delta in the sum", "pn-counter", "n0 1 2 add:5 ok; n1 1 2 add:4 !11; n0. 9 9 read 9", "add up to 5"},
		{"some unknown deltas", "pn-counter", "n0 1 2 add:5 ok; n0 1 2 add:-3 -; n0 1 2 add:4 -; n0. 9 9 read 6", ""},
		{"a gap between the sums", "pn-counter", "n0 1 2 add:5 ok; n0 1 2 add:-3 -; n0 1 2 add:4 -; n0. 9 9 read 7", "certain sums from 2 to 9"},
		{"a sum from the future", "g-counter", "n0 1 2 add:1 ok; n0 3 4 read 3; n0 5 6 add:2 ok; n0. 9 9 read 3", "from 0 to 1"},
		{"a sum as text", "g-counter", `n0 1 2 add:1 ok; n0 3 4 read "1"; n0. 9 9 read 1`, "only whole numbers"},

		{"a concurrent read", "lin-kv", "n0 1 2 write ok; n0 3 9 write ok; n1 4 5 read 0; n1. 6 7 read 1", ""},
		{"a read that goes back", "lin-kv", "n0 1 2 write ok; n0 3 9 write ok; n1 4 5 read 1; n1 6 7 read 0", "not linearizable"},
		{"a write after its timeout", "lin-kv", "n0 1 2 write -; n0 3 4 write ok; n1 5 6 read 1; n1. 7 8 read 0", ""},
		{"a failed write that was read", "lin-kv", "n0 1 2 write !11; n1 5 6 read 0", "not linearizable"},
		{"a cas on a failed write", "lin-kv", "n0 1 2 write !11; n0 3 4 cas:0 -; n1 5 6 read 1", "not linearizable"},
		{"a key that vanished", "lin-kv", "n0 1 2 write ok; n1. 5 6 read !20", "not linearizable"},
		{"a key that a cas misses", "lin-kv", "n0 1 2 write ok; n1 5 6 cas:0 !20", "not linearizable"},
		{"two winners of one cas", "lin-kv", "n0 1 9 write ok; n0 1 9 cas:0 ok; n1 1 9 cas:0 ok", "not linearizable"},
		{"a false refusal", "lin-kv", "n0 1 2 write ok; n1 5 6 cas:0 !22", "A cas was refused"},
		{"a refusal during a write", "lin-kv", "n0 1 2 write ok; n0 3 7 write -; n1 5 6 cas:0 !22; n1. 8 9 read 1", ""},
		{"a key without a final read", "lin-kv", "n0 1 2 write ok; n1. 5 6 read !11", "?no final read of key 0"},

		{"sparse offsets", "kafka", `n0 1 2 send 10; n1 3 4 send 20; n1 5 6 poll:0 {}; n1 7 8 poll:11 {"0":[[20,1]]}; n0. 9 9 poll:0 {"0":[[10,0],[20,1]]}`, ""},
		{"an unknown send that was polled", "kafka", `n0 1 2 send -; n0 3 4 send 0; n0. 9 9 poll:0 {"0":[[0,1],[1,0]]}`, ""},
		{"a log that is read in parts", "kafka", `n0 1 2 send 0; n0 3 4 send 1; n0. 8 8 poll:0 {"0":[[0,0]]}; n0. 9 9 poll:1 -`, "?no final read of key 0"},
		{"a message from nowhere", "kafka", `n0 1 2 send 0; n0. 9 9 poll:0 {"0":[[0,0],[1,9]]}`, "no client sent"},
		{"a message in another log", "kafka", `n0 1 2 send 0; n0. 9 9 poll:0 {"1":[[0,0]]}`, `to key "1"`},
		{"half a pair", "kafka", `n0 1 2 send 0; n0. 9 9 poll:0 {"0":[[0]]}`, "not a pair"},

		{"a write cycle", uncommitted, "n0 1 2 txn:r1,w1,w2 6; n1 1 2 txn:r2,w2,w1 2", "write cycle (G0)"},
		{"a dirty read", uncommitted, "n0 1 2 txn:w1 !30; n1 1 2 txn:r1,w2 0; n0. 9 9 txn:r2 5", ""},
		{"a circle", committed, "n0 1 2 txn:w1,r2 4; n1 1 2 txn:w2,r1 0", "(G1c), which read-committed forbids. No order fits these transactions: 2 read a value of 1, and 1 read a value of 2"},
		{"a read that does not repeat", committed, "n0 1 2 txn:w1 ok; n1 1 2 txn:r1,r1 null,0; n0. 9 9 txn:r1 0", ""},
		{"a read that must repeat", serial, "n0 1 2 txn:w1 ok; n1 1 2 txn:r1,r1 null,0", "internal"},
		{"its own later write", uncommitted, "n0 1 2 txn:r1,w1 1", "future read"},
		{"a value of another key", uncommitted, "n0 1 2 txn:w1 ok; n0 3 4 txn:r2 0", "no client wrote there"},
		{"write skew", serial, "n0 1 2 txn:r1,w2 null; n1 1 2 txn:r2,w1 null", "G2-item"},
		{"a stale snapshot", serial, "n0 1 2 txn:w1 ok; n1 3 4 txn:r1 null; n0. 9 9 txn:r1 0", ""},
		{"a stale snapshot in real time", strict, "n0 1 2 txn:w1 ok; n1 3 4 txn:r1 null", "2 missed a write of 1"},
		{"a blind write that is missed", strict, "n0 1 2 txn:w1 ok; n0 3 4 txn:w1 ok; n1 5 6 txn:r1 0", "key 1 is not linearizable"},
		{"an unknown transaction that was seen", strict, "n0 1 2 txn:r1,w1 -; n1 3 4 txn:r1,w2 null; n0. 8 8 txn:r2 5; n0. 9 9 txn:r1 1", ""},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, historyOf(t, c.settings, c.history).Check(), c.want) })
	}
}

func TestAKilledNodeMayTakeItsValuesWithIt(t *testing.T) {
	for died, want := range map[time.Duration]string{7 * ms: "?killed later", 3 * ms: "the value 1 was lost"} {
		h := historyOf(t, "g-set", "n0 1 2 add ok; n0 5 6 add ok; n1. 9 9 read []")
		h.Died[1] = died
		expect(t, h.Check(), want)
	}
	h := historyOf(t, "g-set", "n0 1 2 add ok; n1 5 6 add ok; n1. 9 9 read [1]")
	h.Died[1] = 7 * ms
	expect(t, h.Check(), "")
}

func TestAStoreWithoutItsMajorityNeedNotAnswerAtTheEnd(t *testing.T) {
	h := historyOf(t, "lin-kv", "n0 1 2 write ok; n1. 5 6 read -; n2. 5 6 read -")
	h.Died[1] = 3 * ms
	expect(t, h.Check(), "?no final read of key 0")
	h = historyOf(t, "lin-kv", "n0 1 2 write ok; n1. 5 6 read -")
	h.Died[1], h.Died[3] = 3*ms, 3*ms
	expect(t, h.Check(), "")
}

func TestAnAnswerMustHaveItsForm(t *testing.T) {
	for body, want := range map[string]string{`{"type":"ok"}`: `must be "read_ok" or "error"`, `{"type":"read_ok"}`: `must have the field "value"`} {
		op := &Operation{Request: Request{Type: Read}}
		op.SetAnswer(json.RawMessage(body))
		expect(t, NewHistory(settingsOf(t, "lin-kv")).Add(op), want)
	}
}

func TestAWitnessHasOnlyWhatShowsTheViolation(t *testing.T) {
	for _, c := range []struct{ settings, history, want string }{
		{
			"lin-kv", "n0 1 2 write ok; n0 3 4 read 0; n0 5 6 write ok; n0 7 8 read 2; n0 9 10 cas:2 ok; n1 11 12 read 2; n0 13 14 write ok",
			"3 write key=0 value=2: ok; 5 cas key=0 from=2 to=4: ok; 6 read key=0: 2; ",
		},
		{
			"txn-rw-register", "n0 1 2 txn:w1 ok; n0 3 4 txn:r1,w2 0; n0 5 6 txn:r2,w3 5; n0 7 8 txn:r3 9; n1 9 10 txn:r1 null",
			`1 txn ["w",1,0]: [["w",1,0]]; 5 txn ["r",1,null]: [["r",1,null]]; `,
		},
	} {
		wrong, _ := errors.AsType[node.WitnessedError](historyOf(t, c.settings, c.history).Check())
		got := ""
		for _, op := range wrong.Witness().Operations {
			got += fmt.Sprintf("%d %s: %s; ", op.ID, op.Request, op.Answer)
		}
		if got != c.want {
			t.Errorf("got %s", got)
		}
	}
}

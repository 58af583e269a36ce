package model

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sort"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/node"
)

// maxHistoryBytes bounds the answers that are kept. Each read of a set holds the whole set.
const maxHistoryBytes = 512 << 20

// A History is all that the checks see. Its times count from the trial's start.
type History struct {
	Settings
	// Operations are in the order of their ids, once Check has run.
	Operations []*Operation
	// Died holds the time at which each node was last killed.
	Died map[node.ID]time.Duration
	// Alive lists the nodes that serve at the end.
	Alive []node.ID
	// FirstFault is 0 if there was none.
	FirstFault time.Duration

	answerBytes int
	// byID holds the load's operations, and nil where an id was not used.
	byID []*Operation
	// deadline is on the machine's clock, since virtual time stands still during a check.
	deadline time.Duration
	steps    int
}

// NewHistory returns an empty history.
func NewHistory(s Settings) *History {
	return &History{Settings: s, Died: map[node.ID]time.Duration{}}
}

// Add takes an operation that has ended, and shortens its values. An error ends the trial, as that of a checker does.
func (h *History) Add(op *Operation) error {
	h.Operations = append(h.Operations, op)
	h.values.shortenRequest(&op.Request)
	if op.Answer != nil {
		short := h.values.shorten(op.Answer)
		op.Answer, op.omitted = short, len(op.Answer)-len(short)
	}
	h.answerBytes += len(op.Answer)
	if h.answerBytes > maxHistoryBytes {
		return node.NoVerdict{Err: fmt.Errorf("the answers in the history exceed its limit of %d MiB: lower op-rate or duration", maxHistoryBytes>>20)}
	}
	return h.checkAnswer(op)
}

// checkAnswer refuses a success that does not have the form which its request calls for.
func (h *History) checkAnswer(op *Operation) error {
	if op.Status != Succeeded {
		return nil
	}
	var body Fields
	_ = json.Unmarshal(op.Answer, &body) // Anything but an object has no type.
	want, field := op.Request.Type+"_ok", h.Model.Results[op.Request.Type]
	result := body[field]
	switch {
	case body.Kind() != want:
		return violated([]*Operation{op}, `the type of an answer must be %q or "error", but it is %s`, want, Excerpt(body["type"]))
	case field == "":
	case result == nil:
		return violated([]*Operation{op}, "the answer %s must have the field %q", Excerpt(op.Answer), field)
	default:
		// This shares the answer's memory.
		op.result = op.Answer[bytes.Index(op.Answer, result):][:len(result)]
	}
	return nil
}

// Check judges the whole history. Its error is a violation, or a [node.NoVerdict].
func (h *History) Check() error {
	h.deadline = clock.System{}.Now() + h.checkTimeout
	h.sort()
	for _, op := range h.Load() {
		h.byID = append(h.byID, make([]*Operation, op.Request.MsgID+1-len(h.byID))...)
		h.byID[op.Request.MsgID] = op
	}
	err := h.checkInTime()
	if isViolation(err) {
		return err
	}
	return cmp.Or(h.checkProgress(), err)
}

type outOfTime struct{}

func (h *History) checkInTime() (err error) {
	defer func() {
		switch cause := recover(); cause.(type) {
		case nil:
		case outOfTime:
			err = node.NoVerdict{Err: fmt.Errorf("the check is undecided: its limit of %s ran out. Raise check-timeout, or lower op-rate", h.checkTimeout)}
		default:
			panic(cause)
		}
	}()
	return h.Model.check(h)
}

// step counts some work, and abandons a check whose time has run out. No part of a check
// then goes on with what another has left half done.
func (h *History) step() {
	const stepsPerLook = 256
	if h.steps%stepsPerLook == 0 && (clock.System{}).Now() >= h.deadline {
		panic(outOfTime{})
	}
	h.steps++
}

func (h *History) sort() {
	slices.SortFunc(h.Operations, func(a, b *Operation) int {
		switch {
		case a.Final == b.Final:
			return a.Request.MsgID - b.Request.MsgID
		case a.Final:
			return 1
		}
		return -1
	})
}

// Load leaves out the final reads. Check must have run.
func (h *History) Load() []*Operation {
	return h.Operations[:sort.Search(len(h.Operations), func(i int) bool { return h.Operations[i].Final })]
}

func (h *History) final() []*Operation { return h.Operations[len(h.Load()):] }

// valueOf is the number that an operation writes. Like Maelstrom's, the values start at 0.
func valueOf(id int) int { return id - 1 }

// writerOf returns the operation that would write a number if it were an update, or nil.
func (h *History) writerOf(value int) *Operation {
	if value < 0 || value >= len(h.byID)-1 {
		return nil
	}
	return h.byID[value+1]
}

// Survived says that an operation succeeded, and that its node was not killed
// afterwards. A node may answer before it has told any other.
func (h *History) Survived(op *Operation) bool {
	died, ok := h.Died[op.Node]
	return op.Status == Succeeded && (!ok || died < op.Called())
}

// WriteHistory implements [node.HistoryChecker].
func (h *History) WriteHistory(w io.Writer) error {
	h.sort()
	buffered := bufio.NewWriter(w)
	lines := json.NewEncoder(buffered)
	lines.SetEscapeHTML(false)
	for _, op := range h.Operations {
		if err := lines.Encode(op); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

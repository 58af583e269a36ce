package model

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sort"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// A Status says whether an operation took effect.
type Status string

// The statuses.
const (
	Succeeded Status = "ok"
	// A failed operation certainly took no effect. One whose outcome is unknown may
	// have, or may still.
	Failed  Status = "fail"
	Unknown Status = "unknown"
)

// An Operation is one line of a stored history.
type Operation struct {
	Client  string  `json:"client"`
	Node    node.ID `json:"node"`
	Request Request `json:"request"`
	Status  Status  `json:"outcome"`
	// Answer is the body that came back, and Code its error code.
	Answer json.RawMessage `json:"answer,omitempty"`
	Code   int             `json:"code,omitempty"`
	// The client should have sent the request at Due, and it got the answer or gave up
	// at Ended. Between those, the node got the request at Delivered and printed the
	// answer at Answered. Each of these two is 0 where it is not known.
	Due       time.Duration `json:"due_ns"`
	Delivered time.Duration `json:"delivered_ns,omitempty"`
	Answered  time.Duration `json:"answered_ns,omitempty"`
	Ended     time.Duration `json:"ended_ns"`
	Final     bool          `json:"final,omitempty"`

	// result is the field of Answer that the model names.
	result json.RawMessage
}

// Called is the latest time that is known to lie before the operation took effect.
func (op *Operation) Called() time.Duration { return cmp.Or(op.Delivered, op.Due) }

// Returned is the earliest time that is known to lie after it.
func (op *Operation) Returned() time.Duration { return cmp.Or(op.Answered, op.Ended) }

// SetAnswer takes the body that came back, and the status and the code from it.
func (op *Operation) SetAnswer(answer json.RawMessage) {
	var body struct{ Type, Code json.RawMessage }
	_ = json.Unmarshal(answer, &body) // The history refuses a body of the wrong form.
	op.Answer = answer
	op.Code, _ = WholeNumber(body.Code)
	switch {
	case string(body.Type) != `"error"`:
		op.Status = Succeeded
	case isDefinite(op.Code):
		op.Status = Failed
	default:
		op.Status = Unknown
	}
}

// Served also counts the errors with which a correct store must answer.
func (op *Operation) Served() bool {
	if op.Request.Key != "" && op.Status == Failed {
		return op.Code == CodeKeyDoesNotExist || op.Code == CodePreconditionFailed
	}
	return op.Status == Succeeded
}

func (op *Operation) String() string {
	asked := fmt.Sprintf("%s got %s at %s", NodeName(op.Node), Encode(op.Request), rounded(op.Called()))
	switch {
	case op.Answer == nil:
		return fmt.Sprintf("%s was sent %s at %s, and no answer came", NodeName(op.Node), Encode(op.Request), rounded(op.Due))
	case op.Status != Succeeded:
		return fmt.Sprintf("%s, and answered %s at %s", asked, Excerpt(op.Answer), rounded(op.Returned()))
	case op.result != nil:
		return fmt.Sprintf("%s, and returned %s at %s", asked, Excerpt(op.result), rounded(op.Returned()))
	}
	return fmt.Sprintf("%s, and acknowledged it at %s", asked, rounded(op.Returned()))
}

func rounded(at time.Duration) time.Duration { return at.Round(time.Microsecond) }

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

	answerBytes int
}

// NewHistory returns an empty history.
func NewHistory(s Settings) *History {
	return &History{Settings: s, Died: map[node.ID]time.Duration{}}
}

// Add takes an operation that has ended. An error ends the trial, as that of a checker does.
func (h *History) Add(op *Operation) error {
	h.Operations = append(h.Operations, op)
	h.answerBytes += len(op.Answer)
	if h.answerBytes > maxHistoryBytes {
		return node.NoVerdict{Err: fmt.Errorf("the answers in the history exceed its limit of %d MiB: lower op-rate or duration", maxHistoryBytes>>20)}
	}
	return h.checkAnswer(op)
}

// Check judges the whole history. Its error is a violation, or a [node.NoVerdict].
func (h *History) Check() error {
	h.sort()
	if err := h.checkProgress(); err != nil {
		return err
	}
	return h.Model.check(h)
}

// Load leaves out the final reads. Check must have run.
func (h *History) Load() []*Operation {
	return h.Operations[:sort.Search(len(h.Operations), func(i int) bool { return h.Operations[i].Final })]
}

func (h *History) sort() {
	slices.SortFunc(h.Operations, func(a, b *Operation) int { return a.Request.MsgID - b.Request.MsgID })
}

// WriteHistory implements [node.HistoryChecker].
func (h *History) WriteHistory(w io.Writer) error {
	h.sort()
	buffered := bufio.NewWriter(w)
	for _, op := range h.Operations {
		_, _ = buffered.Write(append(Encode(op), '\n')) // Flush reports it.
	}
	return buffered.Flush()
}

// Survived says that an operation succeeded, and that its node was not killed
// afterwards. A node may answer before it has told any other.
func (h *History) Survived(op *Operation) bool {
	died, ok := h.Died[op.Node]
	return op.Status == Succeeded && (!ok || died < op.Called())
}

// FinalReads returns one for each live node.
func (h *History) FinalReads() (reads []*Operation, err error) {
	last := map[node.ID]*Operation{}
	for _, op := range h.Operations {
		if op.Final && (last[op.Node] == nil || last[op.Node].Status != Succeeded) {
			last[op.Node] = op
		}
	}
	for _, id := range h.Alive {
		if last[id] == nil || last[id].Status != Succeeded {
			return nil, node.NoVerdict{Err: fmt.Errorf("no final read of %s succeeded, so the trial cannot be checked. In the last attempt, %s", DescribeNode(id), last[id])}
		}
		reads = append(reads, last[id])
	}
	return reads, nil
}

// checkAnswer refuses a success that does not have the form which its request calls for.
func (h *History) checkAnswer(op *Operation) error {
	if op.Status != Succeeded {
		return nil
	}
	var body Fields
	_ = json.Unmarshal(op.Answer, &body) // A bridge has checked it.
	want, field := op.Request.Type+"_ok", h.Model.Results[op.Request.Type]
	if op.result = body[field]; field == "" {
		op.result = nil
	}
	problem := ""
	switch {
	case body.Kind() != want:
		problem = fmt.Sprintf("its type must be %q or \"error\"", want)
	case field != "" && op.result == nil:
		problem = fmt.Sprintf("it must have the field %q", field)
	default:
		return nil
	}
	return fmt.Errorf("%s answered %s with %s, but %s", DescribeNode(op.Node), Encode(op.Request), Excerpt(op.Answer), problem)
}

// checkProgress refuses a history in which there is nothing to check.
func (h *History) checkProgress() error {
	what := "operation"
	if slices.ContainsFunc(h.Operations, func(op *Operation) bool { return op.Status == Succeeded }) {
		what = "operation other than a read"
	}
	if slices.ContainsFunc(h.Operations, func(op *Operation) bool { return op.Status == Succeeded && op.Request.Type != Read }) {
		return nil
	}
	advice := ""
	if h.Operations[0].Answer == nil {
		advice = `. An answer must go to the request's "src", with the request's "msg_id" as its "in_reply_to"`
	}
	return node.NoVerdict{Err: fmt.Errorf("no %s succeeded, out of %d operations. In the first, %s%s", what, len(h.Load()), h.Operations[0], advice)}
}

package maelstrom

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

type outcome string

const (
	succeeded outcome = "ok"
	// A failed operation certainly took no effect. One whose outcome is unknown may
	// have, or may still.
	failed  outcome = "fail"
	unknown outcome = "unknown"
)

// An operation is one line of a stored history.
type operation struct {
	Client  string  `json:"client"`
	Node    node.ID `json:"node"`
	Request request `json:"request"`
	Outcome outcome `json:"outcome"`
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

// called and returned are the closest known times around the moment at which the operation took effect.
func (op *operation) called() time.Duration   { return cmp.Or(op.Delivered, op.Due) }
func (op *operation) returned() time.Duration { return cmp.Or(op.Answered, op.Ended) }

func (op *operation) String() string {
	asked := fmt.Sprintf("%s got %s at %s", nodeName(op.Node), encode(op.Request), rounded(op.called()))
	switch {
	case op.Answer == nil:
		return fmt.Sprintf("%s was sent %s at %s, and no answer came", nodeName(op.Node), encode(op.Request), rounded(op.Due))
	case op.Outcome != succeeded:
		return fmt.Sprintf("%s, and answered %s at %s", asked, excerpt(op.Answer), rounded(op.returned()))
	case op.result != nil:
		return fmt.Sprintf("%s, and returned %s at %s", asked, excerpt(op.result), rounded(op.returned()))
	}
	return fmt.Sprintf("%s, and acknowledged it at %s", asked, rounded(op.returned()))
}

func rounded(at time.Duration) time.Duration { return at.Round(time.Microsecond) }

// A history is all that the checks see. Its times count from the trial's start.
type history struct {
	config
	// ended holds the operations in the order of their ids, once sort has run.
	ended []*operation
	// died holds the time at which each node was last killed.
	died map[node.ID]time.Duration
	// alive lists the nodes that run at the end.
	alive []node.ID
}

func (h *history) sort() {
	slices.SortFunc(h.ended, func(a, b *operation) int { return a.Request.MsgID - b.Request.MsgID })
}

// WriteHistory implements [node.HistoryChecker].
func (h *history) WriteHistory(w io.Writer) error {
	h.sort()
	buffered := bufio.NewWriter(w)
	for _, op := range h.ended {
		_, _ = buffered.Write(append(encode(op), '\n')) // Flush reports it.
	}
	return buffered.Flush()
}

// survived says that an operation succeeded, and that its node was not killed
// afterwards. A node may answer before it has told any other.
func (h *history) survived(op *operation) bool {
	died, ok := h.died[op.Node]
	return op.Outcome == succeeded && (!ok || died < op.called())
}

// finalReads returns one for each live node.
func (h *history) finalReads() (reads []*operation, err error) {
	last := map[node.ID]*operation{}
	for _, op := range h.ended {
		if op.Final && (last[op.Node] == nil || last[op.Node].Outcome != succeeded) {
			last[op.Node] = op
		}
	}
	for _, id := range h.alive {
		if last[id] == nil || last[id].Outcome != succeeded {
			return nil, node.NoVerdict{Err: fmt.Errorf("no final read of %s succeeded, so the trial cannot be checked. In the last attempt, %s", describeNode(id), last[id])}
		}
		reads = append(reads, last[id])
	}
	return reads, nil
}

// checkAnswer refuses a success that does not have the form which its request calls for.
func (h *history) checkAnswer(op *operation) error {
	if op.Outcome != succeeded {
		return nil
	}
	var body fields
	_ = json.Unmarshal(op.Answer, &body) // A bridge has checked it.
	want, field := op.Request.Type+"_ok", h.results[op.Request.Type]
	if op.result = body[field]; field == "" {
		op.result = nil
	}
	problem := ""
	switch {
	case body.kind() != want:
		problem = fmt.Sprintf("its type must be %q or \"error\"", want)
	case field != "" && op.result == nil:
		problem = fmt.Sprintf("it must have the field %q", field)
	default:
		return nil
	}
	return fmt.Errorf("%s answered %s with %s, but %s", describeNode(op.Node), encode(op.Request), excerpt(op.Answer), problem)
}

// checkProgress refuses a history in which there is nothing to check.
func (h *history) checkProgress() error {
	what := "operation"
	if slices.ContainsFunc(h.ended, func(op *operation) bool { return op.Outcome == succeeded }) {
		what = "operation other than a read"
	}
	if slices.ContainsFunc(h.ended, func(op *operation) bool { return op.Outcome == succeeded && op.Request.Type != read }) {
		return nil
	}
	advice := ""
	if h.ended[0].Answer == nil {
		advice = `. An answer must go to the request's "src", with the request's "msg_id" as its "in_reply_to"`
	}
	return node.NoVerdict{Err: fmt.Errorf("no %s succeeded, out of %d operations. In the first, %s%s", what, h.operations(), h.ended[0], advice)}
}

package model

import (
	"cmp"
	"encoding/json"
	"fmt"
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

	// result is the field of Answer that the model names, and omitted counts the bytes that were cut from Answer's values.
	result  json.RawMessage
	omitted int
}

// Called is the latest time that is known to lie before the operation took effect.
func (op *Operation) Called() time.Duration { return cmp.Or(op.Delivered, op.Due) }

// Returned is the earliest time that is known to lie after it.
func (op *Operation) Returned() time.Duration { return cmp.Or(op.Answered, op.Ended) }

// SetAnswer takes the body that came back, and the status and the code from it.
func (op *Operation) SetAnswer(answer json.RawMessage) {
	var body struct{ Type, Code json.RawMessage }
	_ = json.Unmarshal(answer, &body) // The history refuses a body of the wrong form.
	op.Answer, op.Status = answer, Succeeded
	if string(body.Type) != `"error"` {
		return
	}
	op.Status = Unknown
	op.Code, _ = WholeNumber(body.Code)
	if isDefinite(op.Code) {
		op.Status = Failed
	}
}

// AnswerBytes is the size of the answer as it came.
func (op *Operation) AnswerBytes() int { return len(op.Answer) + op.omitted }

// Served also counts the errors with which a correct store must answer. The check judges those too.
func (op *Operation) Served() bool {
	switch op.Code {
	case CodeKeyDoesNotExist:
		return op.Request.Key != "" && (op.Request.Type == Read || op.Request.Type == cas)
	case CodePreconditionFailed:
		return op.Request.Type == cas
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

package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

// mostShown bounds the operations of a witness.
const mostShown = 16

// A violation is a claim, with the operations that show it.
type violation struct {
	claim string
	shown []*Operation
}

var _ node.WitnessedError = violation{}

// violated takes operations in any order, with repeats and nils.
func violated(shown []*Operation, format string, args ...any) error {
	shown = slices.DeleteFunc(slices.Clone(shown), func(op *Operation) bool { return op == nil })
	slices.SortFunc(shown, func(a, b *Operation) int {
		return cmp.Or(cmp.Compare(a.Called(), b.Called()), a.Request.MsgID-b.Request.MsgID)
	})
	v := violation{fmt.Sprintf(format, args...), slices.Compact(shown)}
	if len(v.shown) > mostShown {
		v.claim += fmt.Sprintf(" (the last %d of %d operations are shown)", mostShown, len(v.shown))
		v.shown = v.shown[len(v.shown)-mostShown:]
	}
	return v
}

func isViolation(err error) bool {
	_, is := errors.AsType[violation](err)
	return is
}

func (v violation) Error() string {
	lines := []string{v.claim + "."}
	for _, op := range v.shown {
		lines = append(lines, op.String())
	}
	return strings.Join(lines, "\n  ")
}

func (v violation) Witness() *reports.Witness {
	w := &reports.Witness{Claim: v.claim}
	for _, op := range v.shown {
		shown := reports.WitnessedOperation{
			ID: op.Request.MsgID, Node: int(op.Node), Client: op.Client, Request: clip([]byte(op.Request.label())),
			Outcome: string(op.Status), Called: op.Called(), Returned: op.Returned(), Final: op.Final,
		}
		switch {
		case op.Answer == nil:
		case op.Status != Succeeded:
			meanings := map[int]string{CodeKeyDoesNotExist: " (no such key)", CodePreconditionFailed: " (no match)"}
			shown.Answer = fmt.Sprintf("error %d%s", op.Code, meanings[op.Code])
		case op.result != nil:
			shown.Answer = clip(op.result)
		default:
			shown.Answer = "ok"
		}
		w.Operations = append(w.Operations, shown)
	}
	return w
}

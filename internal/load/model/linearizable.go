package model

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/lossybench/lossybench/internal/node"
)

// absent is the value of a key that does not exist, and anyValue is what a write expects.
const absent, anyValue = 0, -1

// An access is an operation on one key. If the key has the value that it expects,
// it leaves the value that it writes, or for a read, the same value.
type access struct {
	*Operation
	expects, writes int
}

// checkLinearizable checks each key by itself, since linearizability is a local property.
func checkLinearizable(h *History) error {
	deadline := time.Now().Add(h.checkTimeout)
	var undecided error
	for operations := range slices.Chunk(h.Operations, operationsPerKey) {
		key := operations[0].Request.Key.number()
		accesses, err := accessesOf(operations)
		if err != nil {
			return err
		}
		switch linearize(accesses, deadline) {
		case porcupine.Illegal:
			lines := []string{fmt.Sprintf("key %d is not linearizable. No order of these operations agrees with both their times and their results:", key)}
			for _, a := range shrink(accesses, deadline) {
				lines = append(lines, a.String())
			}
			return errors.New(strings.Join(lines, "\n  "))
		case porcupine.Unknown:
			undecided = cmp.Or[error](undecided, node.NoVerdict{Err: fmt.Errorf(
				"the check is undecided: it had reached key %d when its limit of %s ran out. Raise check-timeout, or lower op-rate", key, h.checkTimeout)})
		default:
		}
	}
	return undecided
}

// accessesOf leaves out the operations that neither show nor change a value.
func accessesOf(operations []*Operation) (accesses []access, err error) {
	for _, op := range operations {
		switch r := op.Request; {
		case r.Type == Read && op.Status == Succeeded:
			value, whole := WholeNumber(op.result)
			if string(op.result) != "null" && (!whole || value < 1) {
				return nil, fmt.Errorf("a read returned a value that no client wrote: %s", op)
			}
			accesses = append(accesses, access{Operation: op, expects: value})
		case r.Type == Read && op.Code == CodeKeyDoesNotExist:
			accesses = append(accesses, access{Operation: op, expects: absent})
		case r.Type != Read && op.Status != Failed:
			accesses = append(accesses, access{op, cmp.Or(r.From.number(), anyValue), cmp.Or(r.Value.number(), r.To.number())})
		}
	}
	// An update that may never have happened, and whose value nothing needs, only
	// doubles the search. An update expects only the values of earlier ones.
	for i := len(accesses) - 1; i >= 0; i-- {
		if accesses[i].Status == Unknown && unneeded(accesses, i) {
			accesses = slices.Delete(accesses, i, i+1)
		}
	}
	return accesses, nil
}

// unneeded says that no access expects the value which one writes. Values are unique,
// so leaving such an access out of a linearizable history leaves a linearizable one.
func unneeded(accesses []access, i int) bool {
	written := accesses[i].writes
	return written == 0 || !slices.ContainsFunc(accesses, func(a access) bool { return a.expects == written })
}

// shrink leaves out all that it can of a history that is not linearizable.
func shrink(accesses []access, deadline time.Time) []access {
	for before := 0; len(accesses) != before; {
		before = len(accesses)
		for i := len(accesses) - 1; i >= 0; i-- {
			if fewer := slices.Delete(slices.Clone(accesses), i, i+1); unneeded(accesses, i) && linearize(fewer, deadline) == porcupine.Illegal {
				accesses = fewer
			}
		}
	}
	return accesses
}

func linearize(accesses []access, deadline time.Time) porcupine.CheckResult {
	left := time.Until(deadline)
	if left <= 0 {
		return porcupine.Unknown
	}
	operations := make([]porcupine.Operation, len(accesses))
	for i, a := range accesses {
		operations[i] = porcupine.Operation{Input: a, Call: int64(a.Called()), Return: int64(a.Returned())}
		if a.Status == Unknown {
			// It may take effect at any later time. After all others is as good as never.
			operations[i].Return = math.MaxInt64
		}
	}
	register := porcupine.Model{
		Init: func() any { return absent },
		Step: func(state, input, _ any) (bool, any) {
			value, a := state.(int), input.(access)
			if a.expects != anyValue && a.expects != value {
				return a.Status == Unknown, value
			}
			return true, cmp.Or(a.writes, value)
		},
	}
	return porcupine.CheckOperationsTimeout(register, operations, left)
}

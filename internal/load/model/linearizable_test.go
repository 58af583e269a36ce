package model

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/anishathalye/porcupine"
)

// stepOf is a register, written without any of the check's code. The value "" is that of no key.
func stepOf(op *Operation, value JSON) (next JSON, fits bool) {
	switch r := op.Request; {
	case op.Code == CodeKeyDoesNotExist:
		return value, value == ""
	case op.Code == CodePreconditionFailed:
		return value, value != r.From
	case op.Status == Failed || r.Type == Read && op.Status == Unknown:
		return value, true
	case r.Type == Read:
		return value, JSON(op.result) == value
	case r.Type == cas && r.From != value:
		return value, op.Status == Unknown
	default:
		return cmp.Or(r.Value, r.To), true
	}
}

// canOrder tries every order of the operations, and every subset of those with an unknown outcome.
func canOrder(left []*Operation, value JSON) bool {
	if !slices.ContainsFunc(left, func(op *Operation) bool { return op.Status != Unknown }) {
		return true
	}
	for i, op := range left {
		mustWait := slices.ContainsFunc(left, func(other *Operation) bool { return other.Status != Unknown && other.Ended < op.Due })
		next, fits := stepOf(op, value)
		if !mustWait && fits && canOrder(slices.Delete(slices.Clone(left), i, i+1), next) {
			return true
		}
	}
	return false
}

// randomHistory has equal times, and operations that begin in another order than that of their ids.
func randomHistory(random *rand.Rand, refusals bool) string {
	lines, updates := []string{"n0 1 2 write ok"}, []int{0}
	for number := 1; number < 7; number++ {
		earlier := updates[max(len(updates)-1-random.IntN(3), 0)]
		end := []string{"ok", "ok", "ok", "ok", "-", "-", "!11"}[random.IntN(7)]
		choices := []string{"write " + end, fmt.Sprintf("cas:%d %s", earlier, end), fmt.Sprint("read ", earlier), fmt.Sprint("read ", earlier)}
		if number < 3 {
			choices = append(choices, "read !20", fmt.Sprint("read ", number+1))
		}
		if refusals {
			choices = append(choices[:3], fmt.Sprintf("cas:%d !22", earlier), fmt.Sprintf("cas:%d !22", earlier))
		}
		choice, called := random.IntN(len(choices)), number+random.IntN(4)
		lines = append(lines, fmt.Sprintf("n0 %d %d %s", called, called+random.IntN(4), choices[choice]))
		if choice < 2 {
			updates = append(updates, number)
		}
	}
	return strings.Join(lines, ";")
}

// Refusals are judged one at a time, so the check may miss a few histories that are wrong only through them.
func TestLinearizabilityAgreesWithBruteForce(t *testing.T) {
	rounds := 20_000
	if testing.Short() {
		rounds = 500
	}
	for refusals, mayMiss := range map[bool]int{false: 0, true: rounds / 25} {
		random, wrong, missed := rand.New(rand.NewPCG(1, 1)), 0, 0
		for range rounds {
			text := randomHistory(random, refusals)
			h := historyOf(t, "lin-kv", text)
			err, valid := h.Check(), canOrder(h.Operations, "")
			if valid && isViolation(err) {
				t.Fatalf("%q can be ordered, but the check says: %v", text, err)
			}
			if !valid {
				wrong++
			}
			if !valid && !isViolation(err) {
				missed++
			}
			if missed > mayMiss {
				t.Fatalf("%q cannot be ordered, but the check says: %v", text, err)
			}
		}
		t.Logf("with refusals %t: %d of %d histories are wrong, and the check missed %d", refusals, wrong, rounds, missed)
		if min(wrong, rounds-wrong) < rounds/10 {
			t.Errorf("the histories are one-sided: %d of %d are wrong", wrong, rounds)
		}
	}
}

func TestLinearizabilityAgreesWithPorcupine(t *testing.T) {
	if testing.Short() {
		t.Skip("Porcupine searches")
	}
	register := porcupine.Model{
		Init: func() any { return JSON("") },
		Step: func(state, input, _ any) (bool, any) {
			next, fits := stepOf(input.(*Operation), state.(JSON))
			return fits, next
		},
	}
	verdicts := map[bool]int{}
	for seed := range uint64(300) {
		r := rig{settings: "lin-kv keys=1", seed: seed, operations: 60, atOnce: 4, unknown: 0.05, bug: "stale read"}
		h, err := r.run(t)
		var operations []porcupine.Operation
		for _, op := range h.Operations {
			operations = append(operations, porcupine.Operation{Input: op, Call: int64(op.Due), Return: int64(op.Ended)})
			if op.Status == Unknown {
				operations[len(operations)-1].Return = math.MaxInt64
			}
		}
		valid := porcupine.CheckOperations(register, slices.DeleteFunc(slices.Clone(operations), func(o porcupine.Operation) bool {
			return o.Input.(*Operation).Code == CodePreconditionFailed
		}))
		switch {
		case !valid && !isViolation(err):
			t.Fatalf("seed %d is not linearizable, but the check says: %v", seed, err)
		case valid && isViolation(err) && porcupine.CheckOperations(register, operations):
			t.Fatalf("seed %d is linearizable, but the check says: %v", seed, err)
		}
		verdicts[valid]++
	}
	if min(verdicts[true], verdicts[false]) < 30 {
		t.Errorf("the histories are one-sided: %v", verdicts)
	}
}

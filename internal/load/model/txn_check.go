package model

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// A txnHistory holds what the transactions show. The names of its anomalies are those of Adya (1999) and of Elle.
type txnHistory struct {
	*History
	// byKey holds what each transaction that may have committed found in a key, and what it left there.
	byKey map[int][]access
	graph *graph
}

func checkTransactions(h *History) error {
	t := txnHistory{h, map[int][]access{}, newGraph(h)}
	for _, op := range h.Operations {
		h.step()
		if err := t.take(op); err != nil {
			return err
		}
	}
	keys := slices.Sorted(maps.Keys(t.byKey))
	if h.consistency >= serializable {
		for _, key := range keys {
			if err := t.orderReadsBeforeWrites(key); err != nil {
				return err
			}
		}
	}
	if err := t.checkCycles(); err != nil {
		return err
	}
	var undecided error
	for _, key := range keys {
		err := t.checkKey(key)
		if isViolation(err) {
			return err
		}
		undecided = cmp.Or(undecided, err)
	}
	return undecided
}

// stepsOf fills in the reads of a transaction that succeeded.
func (t txnHistory) stepsOf(op *Operation) ([]Step, error) {
	if op.Status != Succeeded {
		return op.Request.Txn, nil
	}
	var steps []Step
	_ = json.Unmarshal(op.result, &steps) // What is left then differs from the request.
	same := func(asked, got Step) bool {
		key, whole := WholeNumber([]byte(got.Key))
		value, valid := t.values.number([]byte(got.Value))
		return got.Kind == asked.Kind && whole && key == asked.Key.number() && (!asked.writes() || valid && value == t.values.written(asked.Value))
	}
	if !slices.EqualFunc(op.Request.Txn, steps, same) {
		return nil, violated([]*Operation{op}, "the answer to a transaction must repeat its steps, with a value or null for each read")
	}
	return steps, nil
}

func (t txnHistory) take(op *Operation) error {
	if op.Status == Failed {
		return nil
	}
	steps, err := t.stepsOf(op)
	if err != nil {
		return err
	}
	// own holds what the transaction has done with each key, in order of first use.
	own, keys := map[int]access{}, []int{}
	for i, step := range steps {
		key := op.Request.Txn[i].Key.number()
		a, used := own[key]
		if !used {
			a, keys = access{op, nothing, nothing}, append(keys, key)
		}
		switch {
		case step.writes():
			a.writes = t.values.written(step.Value)
		case op.Status == Succeeded:
			value, err := t.takeRead(op, i, step.Value, a)
			if err != nil {
				return err
			}
			if !used {
				a.expects = value
			}
		}
		own[key] = a
	}
	for _, key := range keys {
		a := own[key]
		if a.expects == nothing && a.writes == nothing {
			continue
		}
		t.byKey[key] = append(t.byKey[key], a)
		writer := t.writerOfStep(a.expects)
		if a.writes != nothing && writer != nil && writer.Status != Failed && !isIntermediate(writer, a.expects) {
			t.graph.add(writer, op, writeWrite)
		}
	}
	return nil
}

func (t txnHistory) writerOfStep(value int) *Operation {
	if value < 0 {
		return nil
	}
	return t.writerOf(value / mostSteps)
}

// isIntermediate says that a transaction went on to overwrite a value of its own.
func isIntermediate(writer *Operation, value int) bool {
	steps := writer.Request.Txn[value%mostSteps:]
	return slices.ContainsFunc(steps[1:], func(s Step) bool { return s.writes() && s.Key == steps[0].Key })
}

// takeRead judges the value that step i found. own is what the earlier steps did with that key.
func (t txnHistory) takeRead(op *Operation, i int, found JSON, own access) (value int, err error) {
	key := op.Request.Txn[i].Key
	value, valid := t.values.number([]byte(found))
	if found == "" {
		value, valid = absent, true
	}
	writer, step := t.writerOfStep(value), value%mostSteps
	if value != absent && valid {
		valid = writer != nil && step < len(writer.Request.Txn) && writer.Request.Txn[step].writes() && writer.Request.Txn[step].Key == key
	}
	known := own.writes
	if known == nothing {
		known = own.expects
	}
	both := []*Operation{op, writer}
	switch {
	case !valid:
		return 0, violated([]*Operation{op}, "a transaction read %s from key %s, which no client wrote there", Excerpt([]byte(found)), key)
	case writer == op && step > i, writer != nil && writer.Due > op.Returned():
		return 0, violated(both, "future read: a transaction read %d from key %s before that was written", value, key)
	case own.writes != nothing && value != own.writes && (value == absent || writer == op):
		return 0, violated(both, "internal: a transaction did not find its own write of key %s", key)
	case t.consistency >= serializable && known != nothing && value != known:
		return 0, violated(both, "internal: key %s changed within a transaction, which %s forbids", key, t.consistency)
	case writer == nil || writer == op || t.consistency == readUncommitted:
	case writer.Status == Failed:
		return 0, violated(both, "aborted read (G1a): a transaction read %d from key %s, although its writer had definitely failed", value, key)
	case isIntermediate(writer, value):
		return 0, violated(both, "intermediate read (G1b): a transaction read %d from key %s, which its writer went on to replace", value, key)
	default:
		t.graph.add(writer, op, writeRead)
	}
	return value, nil
}

// orderReadsBeforeWrites puts a reader before each transaction that is known to have replaced
// what it read: one that read the same and wrote, and any writer if the key was absent.
func (t txnHistory) orderReadsBeforeWrites(key int) error {
	replacers := map[int]*Operation{}
	for _, a := range t.byKey[key] {
		t.step()
		if a.expects == nothing || a.writes == nothing {
			continue
		}
		if replacers[a.expects] != nil {
			return violated([]*Operation{t.writerOfStep(a.expects), replacers[a.expects], a.op},
				"lost update: two transactions found the same in key %d, and both wrote that key, which %s forbids", key, t.consistency)
		}
		replacers[a.expects] = a.op
	}
	created := t.graph.addJunction()
	for _, a := range t.byKey[key] {
		if replacers[a.expects] != nil && a.writes == nothing {
			t.graph.add(a.op, replacers[a.expects], readWrite)
		}
		switch {
		case a.expects == absent:
			t.graph.join(t.graph.vertexOf(a.op), created, readWrite)
		case a.writes != nothing:
			t.graph.join(created, t.graph.vertexOf(a.op), readWrite)
		}
	}
	return nil
}

// checkCycles names a cycle after the weakest consistency that forbids it.
func (t txnHistory) checkCycles() error {
	if t.consistency == strictSerializable {
		t.graph.addRealTime()
	}
	t.graph.index()
	// Each consistency adds one kind of dependency.
	strongest := dependency(t.consistency)
	if t.graph.cycle(strongest) == nil {
		return nil
	}
	names := []string{"write cycle (G0)", "circular information flow (G1c)", "anti-dependency cycle (G2-item)", "real-time cycle"}
	for kind := writeWrite; ; kind++ {
		cycle := t.graph.cycle(kind)
		if cycle != nil {
			shown, reasons := t.graph.explain(t.graph.shorten(cycle, kind))
			return violated(shown, "%s, which %s forbids. No order fits these transactions: %s", names[kind], t.consistency, reasons)
		}
	}
}

// checkKey demands that a key that was written exists at the end. Under strict serializability, it is also a linearizable register.
func (t txnHistory) checkKey(key int) error {
	accesses := t.byKey[key]
	if t.consistency == strictSerializable {
		_, shown := t.linearize(accesses)
		if shown != nil {
			return violated(shown, "key %d is not linearizable, which %s forbids. No order of these transactions agrees with both their times and their results", key, t.consistency)
		}
	}
	var owed *Operation
	var written, read bool
	for _, a := range accesses {
		t.step()
		written, read = written || a.writes != nothing, read || a.op.Final
		switch {
		case owed == nil && a.writes != nothing && t.Survived(a.op):
			owed = a.op
		case owed != nil && a.op.Final && a.expects == absent:
			return violated([]*Operation{owed, a.op}, "lost write: key %d was written, but the final read of %s finds nothing there. %s", key, NodeName(a.op.Node), t.afterSettling())
		}
	}
	if written && !read {
		return t.unread(key)
	}
	return nil
}

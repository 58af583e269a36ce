package model

import (
	"cmp"
	"maps"
	"slices"
)

// operationsPerKey is how long a moving key is in use.
const operationsPerKey = 24

// registerRequests splits the updates evenly between write and cas.
type registerRequests struct {
	*source
	*keyTour
	// latest holds the value that each key will probably have.
	latest map[int]int
}

func newRegisterRequests(s *source) Generator {
	return &registerRequests{s, newKeyTour(func(key int) Request { return Request{Type: Read, Key: Number(key)} }), map[int]int{}}
}

func (g *registerRequests) Next(id int, _ string) Request {
	key, value := g.keyOrFirst(id, 1, operationsPerKey), valueOf(id)
	if g.isRead(id) {
		return Request{Type: Read, Key: Number(key)}
	}
	from, known := g.latest[key]
	if !known || g.random.IntN(2) == 0 {
		g.latest[key] = value
		return Request{Type: write, Key: Number(key), Value: g.values.of(value)}
	}
	// Otherwise the next cas expects a value that this one has replaced, and must fail.
	if g.random.IntN(4) > 0 {
		g.latest[key] = value
	}
	return Request{Type: cas, Key: Number(key), From: g.values.of(from), To: g.values.of(value)}
}

func (g *registerRequests) Ended(op *Operation) []FinalRead {
	if op.Final {
		return g.after(op, op.Request.Key.number())
	}
	if op.Request.Type != Read {
		g.done[op.Request.Key.number()] = false
	}
	return nil
}

// checkRegisters checks each key by itself, since linearizability is a local property.
func checkRegisters(h *History) (unread error) {
	byKey := map[int][]*Operation{}
	for _, op := range h.Operations {
		key := op.Request.Key.number()
		byKey[key] = append(byKey[key], op)
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		operations := byKey[key]
		if err := checkRegister(h, key, operations); err != nil {
			return err
		}
		changed := slices.ContainsFunc(operations, func(op *Operation) bool { return op.Request.Type != Read })
		if unread == nil && changed && !slices.ContainsFunc(operations, func(op *Operation) bool { return op.Final && op.Served() }) {
			unread = h.unread(key)
		}
	}
	return unread
}

// A register holds what one key's operations show and change.
type register struct {
	*History
	key      int
	accesses []access
	// refusals are the operations in which a cas did not find the value that it expects.
	refusals []access
	// possible holds each value that the key may have had.
	possible map[int]bool
}

func checkRegister(h *History, key int, operations []*Operation) error {
	r := register{History: h, key: key, possible: map[int]bool{absent: true}}
	// A cas expects the value of an earlier operation, but a read may return that of a later one.
	for _, take := range []func(*Operation) error{r.takeUpdate, r.takeRead} {
		for _, op := range operations {
			h.step()
			if err := take(op); err != nil {
				return err
			}
		}
	}
	chains, shown := h.linearize(r.accesses)
	if shown != nil {
		return violated(shown, "key %d is not linearizable. No order of these operations agrees with both their times and their results", key)
	}
	if shown = chains.wrongRefusal(r.refusals); shown != nil {
		return violated(shown, "key %d is not linearizable. A cas was refused, although the key had the value that it expected, and no other update can have replaced that value in time", key)
	}
	return nil
}

func (r *register) takeUpdate(op *Operation) error {
	if op.Request.Type == Read || op.Status == Failed {
		return nil
	}
	a := access{op, nothing, r.values.written(cmp.Or(op.Request.Value, op.Request.To))}
	if op.Request.Type == cas {
		a.expects = r.values.written(op.Request.From)
	}
	switch {
	case a.expects == nothing || r.possible[a.expects]:
		r.accesses, r.possible[a.writes] = append(r.accesses, a), true
	case op.Status == Succeeded:
		return r.impossible(op, a.expects)
	}
	return nil
}

func (r *register) takeRead(op *Operation) error {
	switch {
	case !op.Served():
	case op.Code == CodeKeyDoesNotExist || string(op.result) == null:
		r.accesses = append(r.accesses, access{op, absent, nothing})
	case op.Code == CodePreconditionFailed:
		r.refusals = append(r.refusals, access{op, r.values.written(op.Request.From), nothing})
	case op.Request.Type == Read:
		value, ok := r.values.number(op.result)
		if !ok {
			return violated([]*Operation{op}, "key %d is not linearizable. A read returned a value that no client wrote", r.key)
		}
		if !r.possible[value] {
			return r.impossible(op, value)
		}
		r.accesses = append(r.accesses, access{op, value, nothing})
	}
	return nil
}

// impossible shows why the key cannot have had a value that an operation found.
func (r *register) impossible(op *Operation, value int) error {
	shown := []*Operation{op}
	for writer := r.writerOf(value); writer != nil && writer.Request.Type != Read; writer = r.writerOf(r.values.written(writer.Request.From)) {
		shown = append(shown, writer)
		if writer.Status == Failed || writer.Request.Type != cas || writer.Request.Key != op.Request.Key {
			break
		}
	}
	return violated(shown, "key %d is not linearizable. An operation found the value %d, but no update of that key can have written it", r.key, value)
}

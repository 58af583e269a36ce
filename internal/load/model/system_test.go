package model

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

type reply struct {
	Type     string               `json:"type"`
	Code     int                  `json:"code,omitzero"`
	Echo     string               `json:"echo,omitzero"`
	ID       JSON                 `json:"id,omitzero"`
	Value    JSON                 `json:"value,omitzero"`
	Messages JSON                 `json:"messages,omitzero"`
	Offset   JSON                 `json:"offset,omitzero"`
	Msgs     map[string][][2]JSON `json:"msgs,omitzero"`
	Offsets  map[string]int       `json:"offsets,omitzero"`
	Txn      []Step               `json:"txn,omitzero"`
}

// A system serves every model from one copy of its data, correctly or with one planted bug.
type system struct {
	model, bug string
	random     *rand.Rand

	set       []string
	sum       int
	registers map[JSON]JSON
	// previous holds what each key had before its last write, and snapshot what all keys had a while ago.
	previous, snapshot map[JSON]JSON
	logs               map[string][][2]JSON
	committed          map[string]int
}

func newSystem(model, bug string, random *rand.Rand) *system {
	return &system{
		model: model, bug: bug, random: random, registers: map[JSON]JSON{}, previous: map[JSON]JSON{},
		logs: map[string][][2]JSON{}, committed: map[string]int{},
	}
}

// slips says that a bug which shows only now and then does so now.
func (s *system) slips(bug string) bool { return s.bug == bug && s.random.IntN(10) == 0 }

// serve takes the requests that are under way together, in the order in which they take effect.
func (s *system) serve(batch []*Operation) []reply {
	if s.bug == "snapshots" || s.bug == "snapshot isolation" {
		s.snapshot = maps.Clone(s.registers)
	}
	replies := make([]reply, len(batch))
	if s.bug == "no isolation" || s.bug == "no read locks" {
		s.interleave(batch, replies)
		return replies
	}
	for i, op := range batch {
		replies[i] = s.answer(op)
	}
	return replies
}

func (s *system) answer(op *Operation) reply {
	r := op.Request
	switch {
	case s.bug == "refuses "+r.Type && r.MsgID > 1 && !op.Final:
		return reply{Code: CodePreconditionFailed}
	case s.bug == "followers refuse" && op.Node != 1:
		return reply{Code: 11}
	case r.Type == "echo" && s.slips("damage"):
		return reply{Echo: r.Echo[:len(r.Echo)-1] + "!"}
	case r.Type == "echo":
		return reply{Echo: r.Echo}
	case r.Type == "generate":
		return reply{ID: Number(r.MsgID)}
	case r.Type == txn:
		return s.transact(op)
	case r.Type == send || r.Offsets != nil || r.Keys != nil:
		return s.serveLog(op)
	case r.Key != "":
		return s.serveRegister(op)
	case r.Delta != "":
		s.sum += r.Delta.number()
	case r.Type != Read && !s.slips("lost write"):
		s.set = append(s.set, string(r.Message+r.Element))
	case r.Type == Read && s.model == "broadcast":
		return reply{Messages: JSON("[" + strings.Join(s.set, ",") + "]")}
	case r.Type == Read && s.model == "g-set":
		return reply{Value: JSON("[" + strings.Join(s.set, ",") + "]")}
	case r.Type == Read:
		return reply{Value: Number(s.sum)}
	}
	return reply{}
}

func (s *system) store(key, value JSON) {
	if s.slips("damage") {
		value = value[:len(value)-2] + `!"`
	}
	if !s.slips("lost write") {
		s.previous[key], s.registers[key] = s.registers[key], value
	}
}

func (s *system) load(key JSON) JSON {
	if s.slips("stale read") {
		return s.previous[key]
	}
	return s.registers[key]
}

func (s *system) serveRegister(op *Operation) reply {
	r := op.Request
	if s.bug == "forgets old keys" && r.Key.number() > 2 {
		delete(s.registers, Number(r.Key.number()-2))
	}
	switch current := s.registers[r.Key]; {
	case r.Type == write:
		s.store(r.Key, r.Value)
	case current == "":
		return reply{Code: CodeKeyDoesNotExist}
	case r.Type == Read:
		return reply{Value: cmp.Or(s.load(r.Key), current)}
	case current != r.From && !s.slips("blind cas") || s.slips("false refusal"):
		return reply{Code: CodePreconditionFailed}
	default:
		s.store(r.Key, r.To)
	}
	return reply{}
}

func (s *system) serveLog(op *Operation) reply {
	switch r := op.Request; r.Type {
	case send:
		return s.append(strings.Trim(string(r.Key), `"`), r)
	case poll:
		msgs := map[string][][2]JSON{}
		for _, key := range slices.Sorted(maps.Keys(r.Offsets)) {
			rest := s.logs[key]
			first, _ := slices.BinarySearchFunc(rest, r.Offsets[key], func(pair [2]JSON, offset int) int { return pair[0].number() - offset })
			switch {
			case s.bug == "empty polls":
				first = len(rest)
			case s.slips("rewind"):
				first = 0
			case s.slips("skip") && !op.Final:
				first = min(first+1, len(rest))
			}
			msgs[key] = rest[first:min(first+10, len(rest))]
		}
		return reply{Msgs: msgs}
	case commitOffsets:
		for key, offset := range r.Offsets {
			if s.slips("commits too much") {
				offset += 1000
			}
			if s.bug != "ignores commits" {
				s.committed[key] = offset
			}
		}
		return reply{}
	default:
		offsets := map[string]int{}
		for _, key := range r.Keys {
			offsets[key] = s.committed[key]
		}
		return reply{Offsets: offsets}
	}
}

// append leaves gaps between the offsets, as Maelstrom allows.
func (s *system) append(key string, r Request) reply {
	offset := 2*len(s.logs[key]) + 1
	switch {
	case s.slips("lost write"):
		return reply{Offset: Number(offset)}
	case s.bug == "falling offsets":
		s.logs[key] = slices.Insert(s.logs[key], 0, [2]JSON{Number(1000 - offset), r.Msg})
		return reply{Offset: Number(1000 - offset)}
	case s.slips("appends twice"):
		s.logs[key] = append(s.logs[key], [2]JSON{Number(offset), r.Msg})
		offset += 2
	}
	s.logs[key] = append(s.logs[key], [2]JSON{Number(offset), r.Msg})
	if s.slips("false abort") {
		return reply{Code: 11}
	}
	return reply{Offset: Number(offset)}
}

func (s *system) transact(op *Operation) reply {
	steps, own := slices.Clone(op.Request.Txn), map[JSON]JSON{}
	for i, step := range steps {
		switch {
		case step.writes():
			own[step.Key] = step.Value
		case s.bug == "misses own writes":
			steps[i].Value = s.registers[step.Key]
		case s.snapshot != nil:
			steps[i].Value = cmp.Or(own[step.Key], s.snapshot[step.Key])
		default:
			steps[i].Value = cmp.Or(own[step.Key], s.load(step.Key))
		}
	}
	for key := range own {
		if s.bug == "snapshot isolation" && s.snapshot[key] != s.registers[key] {
			return reply{Code: 30}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(own)) {
		if s.bug != "stores nothing" {
			s.store(key, own[key])
		}
	}
	if len(own) > 0 && s.slips("false abort") {
		return reply{Code: 30}
	}
	return reply{Txn: steps}
}

// interleave takes one step of each transaction in turn. With no read locks, a transaction's last write of a key is shared at once.
func (s *system) interleave(batch []*Operation, replies []reply) {
	own := make([]map[JSON]JSON, len(batch))
	for i, op := range batch {
		replies[i].Txn, own[i] = slices.Clone(op.Request.Txn), map[JSON]JSON{}
	}
	for place := range mostSteps {
		for i := range replies {
			if place >= len(replies[i].Txn) {
				continue
			}
			step := &replies[i].Txn[place]
			if !step.writes() {
				step.Value = cmp.Or(own[i][step.Key], s.registers[step.Key])
				continue
			}
			own[i][step.Key] = step.Value
			if s.bug == "no isolation" || !slices.ContainsFunc(replies[i].Txn[place+1:], func(later Step) bool { return later.writes() && later.Key == step.Key }) {
				s.registers[step.Key] = step.Value
			}
		}
	}
}

package maelstrom

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/lossybench/lossybench/internal/load/model"
)

func serviceNames() []string { return []string{"lin-kv", "seq-kv", "lww-kv", "lin-tso"} }

const (
	// staleUpdates is how far seq-kv may lag.
	staleUpdates = 32
	lwwReplicas  = 5
)

type serviceAnswer struct {
	Type      string          `json:"type"`
	InReplyTo json.RawMessage `json:"in_reply_to,omitempty"`
	Value     json.RawMessage `json:"value,omitempty"`
	Timestamp *int            `json:"ts,omitempty"`
	Code      int             `json:"code,omitempty"`
	Text      string          `json:"text,omitempty"`
}

func refusal(code int, format string, args ...any) serviceAnswer {
	return serviceAnswer{Type: "error", Code: code, Text: fmt.Sprintf(format, args...)}
}

// A version is a value in canonical JSON, and the number of the update that wrote
// it. The zero version is that of a key which does not exist.
type version struct {
	value  string
	update int
}

// services are as weak as their names allow, so that a node which assumes more fails.
type services struct {
	random    *rand.Rand
	timestamp int

	linearizable map[string]version

	// sequential holds each key's recent versions, and positions the last update
	// that each client has seen.
	sequential        map[string][]version
	positions         map[string]int
	sequentialUpdates int

	replicas       map[string][lwwReplicas]version
	replicaUpdates int
}

func newServices(random *rand.Rand) *services {
	return &services{
		random: random, linearizable: map[string]version{}, sequential: map[string][]version{},
		positions: map[string]int{}, replicas: map[string][lwwReplicas]version{},
	}
}

func (s *services) handle(service, client string, body model.Fields) serviceAnswer {
	kind := body.Kind()
	if service == "lin-tso" {
		if kind != "ts" {
			return refusal(model.CodeNotSupported, "lin-tso takes ts, and not %.40q", kind)
		}
		s.timestamp++
		return serviceAnswer{Type: "ts_ok", Timestamp: new(s.timestamp - 1)}
	}
	if kind != model.Read && kind != "write" && kind != "cas" {
		return refusal(model.CodeNotSupported, "%s takes read, write and cas, and not %.40q", service, kind)
	}
	if body["key"] == nil {
		return refusal(model.CodeMalformedRequest, "the request has no key")
	}
	switch key := model.Canonical(body["key"]); service {
	case "seq-kv":
		return s.handleSequential(key, client, body)
	case "lww-kv":
		return s.handleLastWriteWins(key, body)
	default:
		answer, written := apply(body, s.linearizable[key])
		if written != "" {
			s.linearizable[key] = version{written, 1}
		}
		return answer
	}
}

// apply returns the answer to a request, and the value that it writes, if any.
// A value that a request leaves out is null, as some clients leave out null.
func apply(body model.Fields, current version) (answer serviceAnswer, written string) {
	kind, exists := body.Kind(), current.update > 0
	answer.Type = kind + "_ok"
	switch {
	case kind == "write":
		return answer, model.Canonical(body["value"])
	case kind == "cas" && !exists && string(body["create_if_not_exists"]) == "true":
		return answer, model.Canonical(body["to"])
	case !exists:
		return refusal(model.CodeKeyDoesNotExist, "the key does not exist"), ""
	case kind == model.Read:
		answer.Value = json.RawMessage(current.value)
		return answer, ""
	case model.Canonical(body["from"]) != current.value:
		return refusal(model.CodePreconditionFailed, "the value is %.100s, and not %.100s", current.value, model.Canonical(body["from"])), ""
	}
	return answer, model.Canonical(body["to"])
}

// handleSequential serves a request from a past state, no older than the client's
// last, unless the request would change that state. As in Maelstrom, only a change
// brings a client up to the latest state.
func (s *services) handleSequential(key, client string, body model.Fields) serviceAnswer {
	at := func(position int) version {
		versions := s.sequential[key]
		if later := sort.Search(len(versions), func(i int) bool { return versions[i].update > position }); later > 0 {
			return versions[later-1]
		}
		return version{}
	}
	oldest := max(s.positions[client], s.sequentialUpdates-staleUpdates)
	position := oldest + s.random.IntN(max(s.sequentialUpdates-oldest, 1))
	answer, written := apply(body, at(position))
	if written == "" || written == at(position).value {
		s.positions[client] = position
		return answer
	}
	answer, written = apply(body, at(s.sequentialUpdates))
	s.sequentialUpdates++
	position = s.sequentialUpdates
	if written != "" {
		versions := append(s.sequential[key], version{written, position})
		s.sequential[key] = slices.Delete(versions, 0, max(len(versions)-staleUpdates-1, 0))
	}
	s.positions[client] = position
	return answer
}

// handleLastWriteWins lets one replica catch up with another, and then serves the request from any.
func (s *services) handleLastWriteWins(key string, body model.Fields) serviceAnswer {
	replicas := s.replicas[key]
	if from, to := s.random.IntN(lwwReplicas), s.random.IntN(lwwReplicas); replicas[from].update > replicas[to].update {
		replicas[to] = replicas[from]
	}
	chosen := &replicas[s.random.IntN(lwwReplicas)]
	answer, written := apply(body, *chosen)
	if written != "" {
		s.replicaUpdates++
		*chosen = version{written, s.replicaUpdates}
	}
	s.replicas[key] = replicas
	return answer
}

package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The types of requests that checks tell apart. Read returns a node's state, or a key's.
const (
	Read          = "read"
	write         = "write"
	cas           = "cas"
	send          = "send"
	poll          = "poll"
	commitOffsets = "commit_offsets"
	listOffsets   = "list_committed_offsets"
	txn           = "txn"
)

// A Request is the body of a client's message. Its type says which fields it has.
type Request struct {
	Type string `json:"type"`
	// MsgID is the id of the operation. The clients set it.
	MsgID   int            `json:"msg_id"`
	Echo    string         `json:"echo,omitzero"`
	Message JSON           `json:"message,omitzero"`
	Element JSON           `json:"element,omitzero"`
	Delta   JSON           `json:"delta,omitzero"`
	Key     JSON           `json:"key,omitzero"`
	Value   JSON           `json:"value,omitzero"`
	From    JSON           `json:"from,omitzero"`
	To      JSON           `json:"to,omitzero"`
	Msg     JSON           `json:"msg,omitzero"`
	Offsets map[string]int `json:"offsets,omitzero"`
	Keys    []string       `json:"keys,omitzero"`
	Txn     []Step         `json:"txn,omitzero"`
}

// A Step is one part of a transaction. Its Kind is r or w, and the Value of a read is empty if it is null.
type Step struct {
	Kind       string
	Key, Value JSON
}

// MarshalJSON implements [json.Marshaler].
func (s Step) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, "[%q,%s,%s]", s.Kind, s.Key, cmp.Or(s.Value, null)), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Step) UnmarshalJSON(text []byte) error {
	var parts []JSON
	if json.Unmarshal(text, &parts) != nil || len(parts) != 3 || parts[0] != `"r"` && parts[0] != `"w"` {
		return fmt.Errorf(`%s is not a list of "r" or "w", a key and a value`, Excerpt(text))
	}
	*s = Step{Kind: string(parts[0][1:2]), Key: parts[1]}
	if parts[2] != null {
		s.Value = parts[2]
	}
	return nil
}

func (s Step) writes() bool { return s.Kind == "w" }

func (r *Request) onlyReads() bool {
	return r.Type == Read || r.Type == poll || r.Type == listOffsets || r.Type == txn && !slices.ContainsFunc(r.Txn, Step.writes)
}

// label is short enough for a drawing.
func (r *Request) label() string {
	words := []string{r.Type, r.Echo, string(r.Message), string(r.Element), string(r.Delta)}
	for _, field := range [][2]JSON{{"key", r.Key}, {"value", r.Value}, {"from", r.From}, {"to", r.To}, {"msg", r.Msg}} {
		if field[1] != "" {
			words = append(words, string(field[0]+"="+field[1]))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(r.Offsets)) {
		words = append(words, fmt.Sprintf("%q:%d", key, r.Offsets[key]))
	}
	for _, key := range r.Keys {
		words = append(words, fmt.Sprintf("%q", key))
	}
	for _, step := range r.Txn {
		words = append(words, string(Encode(step)))
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

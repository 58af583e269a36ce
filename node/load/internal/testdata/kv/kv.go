// Package kv is a key-value store with one primary, to which all other nodes pass their
// requests. Every kind of role is built from it, so that all can have the same bugs.
package kv

import (
	"encoding/json"
	"net"
	"sync"
)

// The bugs that can be planted.
const (
	// StaleRead lets a node answer a read with the last value that it saw.
	StaleRead = "stale-read"
	// LostWrite lets the primary forget its values when it restarts.
	LostWrite = "lost-write"
)

// A Body is a request or an answer.
type Body struct {
	Type      string          `json:"type"`
	MsgID     int             `json:"msg_id,omitzero"`
	InReplyTo int             `json:"in_reply_to,omitzero"`
	Code      int             `json:"code,omitzero"`
	Key       json.RawMessage `json:"key,omitzero"`
	Value     json.RawMessage `json:"value,omitzero"`
	From      json.RawMessage `json:"from,omitzero"`
	To        json.RawMessage `json:"to,omitzero"`
}

// Encode makes one line, without its end.
func (b Body) Encode() []byte {
	line, _ := json.Marshal(b)
	return line
}

// Decode reads what Encode wrote.
func Decode(line []byte) (b Body) {
	if err := json.Unmarshal(line, &b); err != nil {
		panic(err)
	}
	return b
}

// Reply succeeds if code is 0.
func (b Body) Reply(value json.RawMessage, code int) Body {
	if code != 0 {
		return Body{Type: "error", InReplyTo: b.MsgID, Code: code}
	}
	return Body{Type: b.Type + "_ok", InReplyTo: b.MsgID, Value: value}
}

// A Primary holds the values.
type Primary struct {
	mu     sync.Mutex
	values map[string]json.RawMessage
	log    func(record []byte)
}

// NewPrimary replays a log, and then adds to it.
func NewPrimary(bug string, records [][]byte, log func(record []byte)) *Primary {
	p := &Primary{values: map[string]json.RawMessage{}, log: func([]byte) {}}
	if bug != LostWrite {
		for _, record := range records {
			p.Apply(Decode(record))
		}
		p.log = log
	}
	return p
}

// Apply answers a request.
func (p *Primary) Apply(request Body) Body {
	p.mu.Lock()
	defer p.mu.Unlock()
	current, exists := p.values[string(request.Key)]
	switch {
	case request.Type == "write":
		p.values[string(request.Key)] = request.Value
	case !exists:
		return request.Reply(nil, 20)
	case request.Type == "read":
		return request.Reply(current, 0)
	case string(current) != string(request.From):
		return request.Reply(nil, 22)
	default:
		p.values[string(request.Key)] = request.To
	}
	p.log(request.Encode())
	return request.Reply(nil, 0)
}

// Accept takes one request on each connection.
func (p *Primary) Accept(listener net.Listener) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go func(conn net.Conn) {
			defer conn.Close()
			var request Body
			if json.NewDecoder(conn).Decode(&request) == nil {
				_, _ = conn.Write(p.Apply(request).Encode())
			}
		}(conn)
	}
}

// Call takes two round trips, of which the handshake is the first.
func Call(dial func() (net.Conn, error), request Body) (answer Body) {
	conn, err := dial()
	if err != nil {
		return request.Reply(nil, 11)
	}
	defer conn.Close()
	_, _ = conn.Write(request.Encode())
	if json.NewDecoder(conn).Decode(&answer) != nil {
		return request.Reply(nil, 13)
	}
	return answer
}

// A Cache is empty unless its bug is StaleRead.
type Cache struct {
	Bug    string
	values sync.Map
}

// Answer says whether it has one.
func (c *Cache) Answer(request Body) (Body, bool) {
	if c.Bug != StaleRead {
		return Body{}, false
	}
	if request.Type == "write" {
		c.values.Store(string(request.Key), request.Value)
	}
	value, known := c.values.Load(string(request.Key))
	if !known || request.Type != "read" {
		return Body{}, false
	}
	return request.Reply(value.(json.RawMessage), 0), true
}

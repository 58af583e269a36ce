package maelstrom

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

// What the transport carries. The data is a Maelstrom message, as it was printed.
const (
	kindPeer    node.Kind = iota // from one node to another
	kindService                  // to or from a service
	kindRequest                  // from a client, after its msg_id in 8 bytes
	kindAnswer                   // to a client, after an operation's Delivered and Answered in 8 bytes each
	kindProbe                    // to a bridge's own client, from another process
	kindPing                     // no data; its pong shows that a link carries messages again
	kindPong
)

func messageTypes() []node.MessageType {
	// Only the first two are the cost of the user's protocol.
	return []node.MessageType{
		kindPeer: {Name: "peer"}, kindService: {Name: "service"},
		kindRequest: {Name: "request", Background: true}, kindAnswer: {Name: "answer", Background: true},
		kindProbe: {Name: "probe", Background: true},
		kindPing:  {Name: "ping", Background: true}, kindPong: {Name: "pong", Background: true},
	}
}

// ofClients says that a kind of message is to or from a client, and so goes by courier.
func ofClients(kind node.Kind) bool {
	return kind == kindRequest || kind == kindAnswer || kind == kindProbe
}

func sendBy(courier *load.Courier, env node.Env, to node.ID, m node.Message) {
	if ofClients(m.Kind) {
		courier.Send(env, to, m)
	} else {
		env.Send(to, m)
	}
}

func receiveBy(courier *load.Courier, from node.ID, m node.Message) (_ node.Message, whole bool) {
	if !ofClients(m.Kind) {
		return m, true
	}
	m.Data, whole = courier.Receive(from, m.Data)
	return m, whole
}

// ownClient is the name under which a bridge sends init, topology and its probes.
func (c config) ownClient(id node.ID) string { return load.ClientName(c.Clients + int(id)) }

// route finds the process that has a name, and the kind of message that goes there.
func (c config) route(name string) (to node.ID, kind node.Kind, err error) {
	if name != "" {
		number, _ := strconv.Atoi(name[1:])
		switch {
		case number >= 0 && number < c.Nodes && name == model.NodeName(node.ID(number+1)):
			return node.ID(number + 1), kindPeer, nil
		case slices.Contains(serviceNames(), name):
			return c.ClientProcess(), kindService, nil
		case name != load.ClientName(number) || number < 1:
		case number <= c.Clients:
			return c.ClientProcess(), kindAnswer, nil
		case number <= c.Clients+c.Nodes:
			return node.ID(number - c.Clients), kindProbe, nil
		}
	}
	return 0, 0, fmt.Errorf("%.40q is not one of the nodes n0 to n%d, a client or a service (%s)", name, c.Nodes-1, strings.Join(serviceNames(), ", "))
}

// A message is one line of the protocol.
type message[Body any] struct {
	// ID is no part of the protocol, but Maelstrom adds one to each message, and so a node's parser may demand it.
	ID   json.RawMessage `json:"id,omitempty"`
	Src  string          `json:"src"`
	Dest string          `json:"dest"`
	Body Body            `json:"body"`
}

// compose makes the line of a message that no node printed.
func compose[Body any](id int, src, dest string, body Body) []byte {
	return model.Encode(message[Body]{json.RawMessage(model.Number(id)), src, dest, body})
}

// withID takes a message that has been parsed, and has no id.
func withID(line []byte, id int) []byte {
	_, fields, _ := bytes.Cut(line, []byte("{"))
	return fmt.Appendf(nil, `{"id":%d,%s`, id, fields)
}

// withoutID is for a node that passes on a whole message.
func withoutID(line []byte) []byte {
	var m message[json.RawMessage]
	_ = json.Unmarshal(line, &m) // It has been parsed.
	m.ID = nil
	return model.Encode(m)
}

// A header is the part of a body that routing needs. Between nodes, a body may
// hold anything under these keys.
type header struct {
	Type      json.RawMessage `json:"type"`
	InReplyTo json.RawMessage `json:"in_reply_to"`
}

// typeName is short, since it labels a message in the trace.
func (h header) typeName() string {
	const longest = 40
	name := bytes.Trim(h.Type, `"`)
	return string(name[:min(len(name), longest)])
}

// answers returns 0 for a message that answers nothing.
func (h header) answers() int {
	id, _ := model.WholeNumber(h.InReplyTo)
	return id
}

func parseMessage(line []byte) (m message[*header], err error) {
	if err := json.Unmarshal(line, &m); err != nil {
		if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); !mistyped {
			return m, fmt.Errorf("it is not one JSON value (%w)", err)
		}
		m.Body = nil
	}
	if m.Src == "" || m.Dest == "" || m.Body == nil {
		return m, errors.New(`a message is an object with the strings "src" and "dest" and the object "body"`)
	}
	return m, nil
}

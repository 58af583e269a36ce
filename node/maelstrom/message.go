package maelstrom

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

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

// nodeName counts from n0, as Maelstrom does. Many nodes rely on that.
func nodeName(id node.ID) string { return "n" + strconv.Itoa(int(id)-1) }

// describeNode gives both of a node's names, since faults and logs use its number.
func describeNode(id node.ID) string { return fmt.Sprintf("%s (node %d)", nodeName(id), id) }

func clientName(number int) string { return "c" + strconv.Itoa(number) }

// ownClient is the name under which a bridge sends init, topology and its probes.
func (c config) ownClient(id node.ID) string { return clientName(c.clients + int(id)) }

// route finds the process that has a name, and the kind of message that goes there.
func (c config) route(name string) (to node.ID, kind node.Kind, err error) {
	if name != "" {
		number, _ := strconv.Atoi(name[1:])
		switch {
		case number >= 0 && number < c.nodes && name == nodeName(node.ID(number+1)):
			return node.ID(number + 1), kindPeer, nil
		case slices.Contains(serviceNames(), name):
			return c.clientProcess(), kindService, nil
		case name != clientName(number) || number < 1:
		case number <= c.clients:
			return c.clientProcess(), kindAnswer, nil
		case number <= c.clients+c.nodes:
			return node.ID(number - c.clients), kindProbe, nil
		}
	}
	return 0, 0, fmt.Errorf("%.40q is not one of the nodes n0 to n%d, a client or a service (%s)", name, c.nodes-1, strings.Join(serviceNames(), ", "))
}

// A message is one line of the protocol.
type message[Body any] struct {
	Src  string `json:"src"`
	Dest string `json:"dest"`
	Body Body   `json:"body"`
}

// compose makes the line of a message that no node printed. The protocol has no id, but
// Maelstrom adds one to each message, and so a node's parser may demand it.
func compose[Body any](id int, src, dest string, body Body) []byte {
	return encode(struct {
		ID int `json:"id"`
		message[Body]
	}{id, message[Body]{src, dest, body}})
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
	id, _ := wholeNumber(h.InReplyTo)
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

// fields is a whole body.
type fields map[string]json.RawMessage

func (f fields) kind() (kind string) {
	_ = json.Unmarshal(f["type"], &kind) // Anything but text is no type.
	return kind
}

// wholeNumber also takes 3.0, which is how some languages print 3.
func wholeNumber(value json.RawMessage) (int, bool) {
	number, err := strconv.ParseFloat(string(value), 64)
	if err != nil || number < -1<<53 || number > 1<<53 || number != float64(int(number)) {
		return 0, false
	}
	return int(number), true
}

// canonical spells equal JSON values alike, whatever their spaces and their order of keys.
func canonical(value json.RawMessage) string {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var decoded any
	_ = decoder.Decode(&decoded) // The message around it was valid, and an absent value is null.
	return string(encode(decoded))
}

func encode[T any](value T) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	// Escapes could make a message outgrow its limit.
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(encoded.Bytes(), []byte("\n"))
}

// excerpt quotes the start of what a node printed, without its control characters.
func excerpt(text []byte) string {
	const longest = 200
	shown := string(text[:min(len(text), longest)])
	if len(text) > longest {
		shown += "..."
	}
	return fmt.Sprintf("%#q", shown)
}

// The error codes of the protocol that services and checks use.
const (
	codeNotSupported       = 10
	codeMalformedRequest   = 12
	codeKeyDoesNotExist    = 20
	codePreconditionFailed = 22
)

// isDefinite says that an error code rules out that the operation took effect.
func isDefinite(code int) bool {
	return slices.Contains([]int{1, 10, 11, 12, 14, 20, 21, 22, 30}, code)
}

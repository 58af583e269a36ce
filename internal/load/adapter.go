package load

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	// LongestAnswer is the length of the longest line that an adapter may print.
	LongestAnswer = 2_000_000
	// maxBacklog bounds the requests that an adapter has not read.
	maxBacklog = 32 << 20
	// queuedAnswers is how far an adapter may be ahead of its clients.
	queuedAnswers = 1024
	// greeter is the client that sends init.
	greeter = "c0"
)

// An Adapter is a program that takes requests on its standard input, and prints the
// answers, as a Maelstrom node does. It reaches the real system by its own means.
type Adapter struct {
	Config
	machine Machine
	// fail ends the trial. Its text follows the node's name.
	fail    func(what string)
	answers chan Answer
	gone    <-chan struct{}

	mu       sync.Mutex
	unsent   []byte
	writable chan struct{}
}

// An adapterLine is one message. Maelstrom adds an id to each, and so a parser may demand it.
type adapterLine[Body any] struct {
	ID   int    `json:"id"`
	Src  string `json:"src"`
	Dest string `json:"dest"`
	Body Body   `json:"body"`
}

// AdapterParams are those of programs that serve a model.
func AdapterParams(modelName string) []node.Param {
	return append(Params(model.Named(modelName)), InitTimeoutParam())
}

// ConfigOfAdapters reads the values of [AdapterParams].
func ConfigOfAdapters(modelName string, setup node.Setup, servers []node.ID) Config {
	return ConfigOf(model.Named(modelName), setup, servers)
}

// NewAdapter returns one that works until gone is closed.
func NewAdapter(c Config, m Machine, fail func(what string), gone <-chan struct{}) *Adapter {
	return &Adapter{Config: c, machine: m, fail: fail, gone: gone, answers: make(chan Answer, queuedAnswers), writable: make(chan struct{}, 1)}
}

// Run greets the program, calls ready once it has answered, and then runs its clients.
func (a *Adapter) Run(stdin io.Writer, ready func()) {
	go a.write(stdin)
	if !a.greet() {
		return
	}
	ready()
	send := func(op *model.Operation) {
		a.queue(model.Encode(adapterLine[model.Request]{op.Request.MsgID, op.Client, model.NodeName(op.Node), op.Request}))
	}
	if err := RunSite(a.Config, a.machine, send, a.answers, a.gone); err != nil {
		a.fail(fmt.Sprint("could not start its clients: ", err))
	}
}

func (a *Adapter) greet() bool {
	type greeting struct {
		Type    string   `json:"type"`
		MsgID   int      `json:"msg_id"`
		NodeID  string   `json:"node_id"`
		NodeIDs []string `json:"node_ids"`
	}
	body := greeting{Type: "init", MsgID: 1, NodeID: model.NodeName(a.machine.Self())}
	for _, id := range a.Servers {
		body.NodeIDs = append(body.NodeIDs, model.NodeName(id))
	}
	a.queue(model.Encode(adapterLine[greeting]{0, greeter, body.NodeID, body}))
	// The wait is counted in ticks, so that a pause does not use it up.
	for waited := time.Duration(0); waited < a.InitTimeout; waited += Tick {
		select {
		case <-a.gone:
			return false
		case <-time.After(Tick):
		case answer := <-a.answers:
			var fields model.Fields
			_ = json.Unmarshal(answer.Body, &fields) // Take has checked it.
			if fields.Kind() != "init_ok" {
				a.fail(fmt.Sprintf("answered init with %s, but the type must be init_ok", model.Excerpt(answer.Body)))
			}
			return fields.Kind() == "init_ok"
		}
	}
	a.fail(fmt.Sprintf("did not answer init within %s. Flush standard output after each line, or raise init-timeout", a.InitTimeout))
	return false
}

// Take is given each line that the program prints.
func (a *Adapter) Take(text []byte) {
	if len(text) == 0 {
		return
	}
	answered := a.machine.Clock().Now()
	var line struct {
		Dest string
		Body json.RawMessage
	}
	var body struct {
		InReplyTo json.RawMessage `json:"in_reply_to"`
	}
	if json.Unmarshal(text, &line) == nil {
		_ = json.Unmarshal(line.Body, &body) // The id is then missing.
	}
	id, isAnswer := model.WholeNumber(body.InReplyTo)
	if !isAnswer || line.Dest == "" || line.Dest != greeter && line.Dest != ClientName(clientNumber(line.Dest)+1) {
		a.fail(fmt.Sprintf(`printed %s, which is not an answer. An answer is one line of JSON of at most %d bytes, whose "dest" is the request's "src", `+
			`and whose "body" has the request's "msg_id" as its "in_reply_to". Print your logs to standard error`, model.Excerpt(text), LongestAnswer))
		return
	}
	select {
	case a.answers <- Answer{ID: id, Client: line.Dest, Body: line.Body, Answered: answered}:
	case <-a.gone:
	}
}

// queue never blocks, since an open loop does not wait for the system.
func (a *Adapter) queue(line []byte) {
	a.mu.Lock()
	full := len(a.unsent) > maxBacklog
	if !full {
		a.unsent = append(append(a.unsent, line...), '\n')
	}
	a.mu.Unlock()
	if full {
		a.fail(fmt.Sprintf("has more than %d MiB of requests waiting on its standard input: it has stopped reading, or op-rate is far too high", maxBacklog>>20))
	}
	select {
	case a.writable <- struct{}{}:
	default:
	}
}

func (a *Adapter) write(stdin io.Writer) {
	var sending []byte
	for {
		select {
		case <-a.gone:
			return
		case <-a.writable:
		}
		a.mu.Lock()
		sending, a.unsent = a.unsent, sending[:0]
		a.mu.Unlock()
		_, _ = stdin.Write(sending) // The program's exit says why it takes no more.
	}
}

package maelstrom

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// finalReadPause separates the attempts at a node's final read.
const finalReadPause = 500 * time.Millisecond

// clients is the process that holds all clients and services. The load is an open
// loop: each operation starts when it is due, whatever is still unanswered.
type clients struct {
	config
	env      node.Env
	services *services
	// served counts the services' answers to nodes.
	served int64
	next   func(id int) request

	// The load began at began, and its latest operation at latest.
	began, latest time.Duration
	// Operations have the ids 1..lastID, and those below oldest have ended.
	lastID, oldest int
	pending        map[int]*operation

	// unread holds the nodes whose final read has not succeeded. It is nil before those reads.
	unread                   map[node.ID]bool
	nextAttempt, lastAttempt time.Duration
}

func newClients(c config) *clients {
	return &clients{config: c, oldest: 1, pending: map[int]*operation{}}
}

func (c *clients) Start(env node.Env) {
	c.env, c.services = env, newServices(env.Rand())
	env.SetTimer(timerTick, tick)
}

func (c *clients) Input(env node.Env, data []byte) {
	o := parseOrder(data)
	if o.Action == orderLoad {
		c.began, c.next = env.Now(), c.newRequests()
		c.startDue()
		return
	}
	c.unread, c.lastAttempt = map[node.ID]bool{}, env.Now()+c.opTimeout
	for _, id := range o.Nodes {
		c.unread[id] = true
	}
	c.readFinally()
}

func (c *clients) Timer(env node.Env, id node.TimerID) {
	if id == timerLoad {
		c.startDue()
		return
	}
	env.SetTimer(timerTick, tick)
	for ; c.oldest <= c.lastID; c.oldest++ {
		if op := c.pending[c.oldest]; op != nil {
			if env.Now() < op.Due+c.opTimeout {
				break
			}
			c.end(op, unknown)
		}
	}
	c.readFinally()
	env.Observe(topicTick, encode(clientStatus{
		Started: min(c.lastID, c.operations()), Starting: c.latest - c.began, Final: c.unread != nil, Served: c.served,
		Busy: len(c.pending) > 0 || len(c.unread) > 0 && env.Now() < c.lastAttempt,
	}))
}

// startDue gives the operations to the clients in turn, and each client keeps to one node.
func (c *clients) startDue() {
	for c.lastID < c.operations() {
		due := c.began + time.Duration(float64(c.lastID)/c.rate*float64(time.Second))
		if due > c.env.Now() {
			c.env.SetTimer(timerLoad, due-c.env.Now())
			return
		}
		client := c.lastID % c.clients
		c.latest = c.env.Now()
		c.start(&operation{Client: clientName(client + 1), Node: node.ID(client%c.nodes + 1), Request: c.next(c.lastID + 1), Due: due})
	}
}

func (c *clients) readFinally() {
	now := c.env.Now()
	if len(c.unread) == 0 || now < c.nextAttempt || now >= c.lastAttempt {
		return
	}
	c.nextAttempt = now + finalReadPause
	for id := node.ID(1); int(id) <= c.nodes; id++ {
		if c.unread[id] {
			c.start(&operation{Client: clientName(int(id-1)%c.clients + 1), Node: id, Request: request{Type: read}, Due: now, Final: true})
		}
	}
}

func (c *clients) start(op *operation) {
	c.lastID++
	op.Request.MsgID, c.pending[c.lastID] = c.lastID, op
	line := compose(c.lastID, op.Client, nodeName(op.Node), op.Request)
	c.env.Send(op.Node, node.Message{Label: op.Request.Type, Kind: kindRequest, Data: append(binary.BigEndian.AppendUint64(nil, uint64(c.lastID)), line...)})
}

func (c *clients) end(op *operation, result outcome) {
	op.Outcome, op.Ended = result, c.env.Now()
	delete(c.pending, op.Request.MsgID)
	if op.Final && result == succeeded {
		delete(c.unread, op.Node)
	}
	c.env.Observe(topicOperation, encode(op))
}

func (c *clients) Receive(_ node.Env, from node.ID, m node.Message) {
	if m.Kind == kindService {
		c.serve(from, m.Data)
		return
	}
	c.takeAnswer(m.Data[16:], time.Duration(binary.BigEndian.Uint64(m.Data)), time.Duration(binary.BigEndian.Uint64(m.Data[8:])))
}

// takeAnswer ignores an answer that is late, repeated or to no request, as Maelstrom does.
func (c *clients) takeAnswer(line []byte, delivered, answered time.Duration) {
	var m message[json.RawMessage]
	var body struct {
		header
		Code json.RawMessage `json:"code"`
	}
	// The bridge that carried it has checked it.
	_ = json.Unmarshal(line, &m)
	_ = json.Unmarshal(m.Body, &body)
	op := c.pending[body.answers()]
	if op == nil || op.Client != m.Dest {
		return
	}
	op.Answer, op.Delivered, op.Answered = m.Body, delivered, answered
	op.Code, _ = wholeNumber(body.Code)
	switch {
	case body.typeName() != "error":
		c.end(op, succeeded)
	case isDefinite(op.Code):
		c.end(op, failed)
	default:
		c.end(op, unknown)
	}
}

func (c *clients) serve(from node.ID, line []byte) {
	var m message[fields]
	_ = json.Unmarshal(line, &m)
	to, kind, err := c.route(m.Src)
	if err == nil && kind == kindService {
		err = fmt.Errorf("%q is a service", m.Src)
	}
	if err != nil {
		c.env.Observe(topicFailed, fmt.Appendf(nil, "%s sent the request %s, which cannot be answered: its src %v", describeNode(from), excerpt(line), err))
		return
	}
	body := c.services.handle(m.Dest, m.Src, m.Body)
	body.InReplyTo = m.Body["msg_id"]
	answer := compose(int(c.served), m.Dest, m.Src, body)
	switch kind {
	case kindAnswer:
		c.takeAnswer(answer, 0, c.env.Now())
	case kindPeer:
		c.served++
		c.env.Send(to, node.Message{Label: body.Type, Kind: kindService, Data: answer})
	default:
		c.env.Send(to, node.Message{Label: body.Type, Kind: kind, Data: answer})
	}
}

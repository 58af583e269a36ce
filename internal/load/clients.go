package load

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	timerTick node.TimerID = iota
	timerLoad
)

const (
	// finalReadPause separates the attempts at a final read.
	finalReadPause = 500 * time.Millisecond
	// finalReadWindow is how many final reads may be under way at once.
	finalReadWindow = 256
)

// ClientName counts from 1.
func ClientName(number int) string { return "c" + strconv.Itoa(number) }

// Clients are all clients of a trial. The load is an open loop: each operation starts
// when it is due, whatever is still unanswered.
type Clients struct {
	Config
	env       node.Env
	send      func(*model.Operation)
	generator model.Generator

	// The load began at began, and its latest operation at latest.
	began, latest time.Duration
	// Operations have the ids 1..lastID, and those below oldest have ended.
	lastID, oldest int
	pending        map[int]*model.Operation

	// final says that the final reads have begun. Those in unread have yet to be sent,
	// and those in refused wait for nextAttempt. None is sent after lastAttempt.
	final                    bool
	unread, refused          []model.FinalRead
	nextAttempt, lastAttempt time.Duration
}

// NewClients takes what carries a request to its node. Answers come back through [Clients.Answer].
func NewClients(c Config, send func(*model.Operation)) *Clients {
	return &Clients{Config: c, send: send, generator: c.NewGenerator(), oldest: 1, pending: map[int]*model.Operation{}}
}

// Start is that of [node.Protocol].
func (c *Clients) Start(env node.Env) {
	c.env = env
	env.SetTimer(timerTick, Tick)
}

// Input takes the checker's orders.
func (c *Clients) Input(env node.Env, data []byte) {
	o := ParseOrder(data)
	if o.Action == orderLoad {
		c.began = env.Now()
		c.startDue()
		return
	}
	c.final, c.unread, c.lastAttempt = true, c.generator.FinalReads(o.Nodes), env.Now()+c.OpTimeout
	c.readFinally()
	c.report()
}

// Timer is that of [node.Protocol].
func (c *Clients) Timer(env node.Env, id node.TimerID) {
	if id == timerLoad {
		c.startDue()
		return
	}
	env.SetTimer(timerTick, Tick)
	for ; c.oldest <= c.lastID; c.oldest++ {
		if op := c.pending[c.oldest]; op != nil {
			if env.Now() < op.Due+c.OpTimeout {
				break
			}
			op.Status = model.Unknown
			c.end(op)
		}
	}
	c.readFinally()
	c.report()
}

func (c *Clients) report() {
	c.env.Observe(topicTick, model.Encode(clientStatus{
		Started: min(c.lastID, c.Operations()), Starting: c.latest - c.began, Final: c.final,
		Busy: len(c.pending) > 0 || len(c.unread)+len(c.refused) > 0 && c.env.Now() < c.lastAttempt,
	}))
}

// startDue gives the operations to the clients in turn, and each client keeps to one node.
func (c *Clients) startDue() {
	for c.lastID < c.Operations() {
		due := c.began + time.Duration(float64(c.lastID)/c.Rate*float64(time.Second))
		if due > c.env.Now() {
			c.env.SetTimer(timerLoad, due-c.env.Now())
			return
		}
		client := c.lastID % c.Clients
		name := ClientName(client + 1)
		c.latest = c.env.Now()
		c.start(&model.Operation{Client: name, Node: node.ID(client%c.Nodes + 1), Request: c.generator.Next(c.lastID+1, name), Due: due})
	}
}

func (c *Clients) readFinally() {
	now := c.env.Now()
	if now >= c.nextAttempt && len(c.refused) > 0 {
		c.unread, c.refused, c.nextAttempt = slices.Concat(c.unread, c.refused), nil, now+finalReadPause
	}
	for len(c.unread) > 0 && len(c.pending) < finalReadWindow && now < c.lastAttempt {
		next := c.unread[0]
		c.unread = c.unread[1:]
		c.start(&model.Operation{Client: ClientName(int(next.Node-1)%c.Clients + 1), Node: next.Node, Request: next.Request, Due: now, Final: true})
	}
}

func (c *Clients) start(op *model.Operation) {
	c.lastID++
	op.Request.MsgID, c.pending[c.lastID] = c.lastID, op
	c.send(op)
}

// Answer takes the body of an answer, and the times of [model.Operation] that the node's side knows.
// It ignores an answer that is late, repeated or to no request, as Maelstrom does.
func (c *Clients) Answer(id int, client string, body json.RawMessage, delivered, answered time.Duration) {
	op := c.pending[id]
	if op == nil || op.Client != client {
		return
	}
	op.Delivered, op.Answered = delivered, answered
	op.SetAnswer(body)
	c.end(op)
	c.readFinally()
}

func (c *Clients) end(op *model.Operation) {
	op.Ended = c.env.Now()
	delete(c.pending, op.Request.MsgID)
	c.unread = append(c.unread, c.generator.Ended(op)...)
	switch {
	case op.Final && op.Served():
		c.lastAttempt = op.Ended + c.OpTimeout
	case op.Final:
		c.refused = append(c.refused, model.FinalRead{Node: op.Node, Request: op.Request})
	}
	c.env.Observe(topicOperation, model.Encode(op))
}

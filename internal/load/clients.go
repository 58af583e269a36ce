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

// ClientName counts from 1.
func ClientName(number int) string { return "c" + strconv.Itoa(number) }

// clientNumber counts from 0.
func clientNumber(name string) int {
	number, _ := strconv.Atoi(name[1:])
	return number - 1
}

// An Env is as much of a [node.Env] as the clients need.
type Env interface {
	Self() node.ID
	Now() time.Duration
	SetTimer(id node.TimerID, after time.Duration)
	Observe(topic string, data []byte)
}

// An Answer is what came back for an operation.
type Answer struct {
	ID   int
	Body json.RawMessage
	// Client, if set, is whom the server addressed.
	Client string
	// Delivered and Answered are those of [model.Operation].
	Delivered, Answered time.Duration
}

// Clients are the clients of one site.
type Clients struct {
	Config
	env       Env
	send      func(*model.Operation)
	generator model.Generator
	arrivals
	finalReads

	// lastID is the highest id that any site is known to have used or passed.
	lastID  int
	pending map[int]*model.Operation
	// unended holds ids in the order of their deadlines. Some have ended.
	unended []int
}

// NewClients takes what carries a request to its server. Answers come back through [Clients.Answer].
func NewClients(c Config, send func(*model.Operation)) *Clients {
	return &Clients{Config: c, send: send, generator: c.NewGenerator(), pending: map[int]*model.Operation{}}
}

// Start comes before all other calls.
func (c *Clients) Start(env Env) {
	c.env = env
	env.SetTimer(timerTick, Tick)
}

// Input takes the checker's orders.
func (c *Clients) Input(data []byte) {
	order := ParseOrder(data)
	if order.Action == orderFinalReads {
		c.addFinalReads(order)
	} else {
		c.beginLoad(order)
	}
	c.report()
}

// Timer takes the timers that the clients have set.
func (c *Clients) Timer(id node.TimerID) {
	if id == timerLoad {
		c.startDue()
		return
	}
	c.env.SetTimer(timerTick, Tick)
	c.expire()
	c.startDue()
	c.repeatFinalReads()
	c.readFinally()
	c.report()
}

// Answer ignores an answer that is late, repeated or to no request, as Maelstrom does.
func (c *Clients) Answer(a Answer) {
	c.expire() // A deadline may have passed since the last tick.
	op, awaited := c.pending[a.ID]
	if !awaited || a.Client != "" && a.Client != op.Client {
		return
	}
	op.Delivered, op.Answered = a.Delivered, a.Answered
	if op.Final && c.delivery.Lossy {
		op.Delivered = 0 // The answer may be to an earlier copy of the request.
	}
	op.SetAnswer(a.Body)
	c.end(op)
	c.readFinally()
}

// reaches says that this site has the clients of a server.
func (c *Clients) reaches(server node.ID) bool { return c.Site != 0 || server == c.env.Self() }

// skipTo makes the requests of other sites too, so that each site's generator gives the same request for an id.
func (c *Clients) skipTo(id int) {
	for c.lastID < id {
		c.lastID++
		c.generator.Next(c.lastID, ClientName(c.clientOf(c.lastID)+1))
	}
}

func (c *Clients) start(id, client int, op *model.Operation) {
	op.Client, op.Request.MsgID = ClientName(client+1), id
	c.lastID, c.pending[id], c.unended = id, op, append(c.unended, id)
	if c.Site == 0 && c.faults {
		c.env.Observe(topicCalled, model.Encode(op))
	}
	c.send(op)
}

func (c *Clients) expire() {
	for ; len(c.unended) > 0; c.unended = c.unended[1:] {
		op, awaited := c.pending[c.unended[0]]
		if !awaited {
			continue
		}
		if c.env.Now() < op.Due+c.OpTimeout {
			return
		}
		op.Status = model.Unknown
		c.end(op)
	}
}

func (c *Clients) end(op *model.Operation) {
	op.Ended = c.env.Now()
	delete(c.pending, op.Request.MsgID)
	if op.Final {
		c.finalReadEnded(op)
	} else {
		c.requestEnded(op)
	}
	c.env.Observe(topicEnded, model.Encode(op))
}

func (c *Clients) report() {
	c.env.Observe(topicTick, model.Encode(siteStatus{
		Started: c.started, Starting: c.latest - c.began, Loaded: c.loaded, Batches: c.batches,
		Busy: len(c.pending) > 0 || c.readsLeft(),
	}))
}

// place is the site's index among the sites.
func (c *Clients) place() int { return slices.Index(c.sites(), c.env.Self()) }

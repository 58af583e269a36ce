package maelstrom

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

// clients is the process that holds all clients and services.
type clients struct {
	config
	load     *load.Clients
	courier  *load.Courier
	env      node.Env
	services *services
	// served counts the services' answers to nodes, and reported those that the checker knows of.
	served, reported int64
}

func newClients(c config) *clients {
	process := &clients{config: c, courier: c.NewCourier()}
	process.load = load.NewClients(c.Config, process.send)
	return process
}

func (c *clients) Start(env node.Env) {
	c.env, c.services = env, newServices(env.Rand())
	c.load.Start(env)
}

func (c *clients) Input(_ node.Env, data []byte) { c.load.Input(data) }

func (c *clients) Timer(env node.Env, id node.TimerID) {
	if c.served > c.reported {
		env.Observe(topicTraffic, model.Encode(traffic{Sent: c.served - c.reported}))
		c.reported = c.served
	}
	c.load.Timer(id)
}

func (c *clients) send(op *model.Operation) {
	id := op.Request.MsgID
	line := compose(id, op.Client, model.NodeName(op.Node), op.Request)
	sendBy(c.courier, c.env, op.Node, node.Message{Label: op.Request.Type, Kind: kindRequest, Data: append(binary.BigEndian.AppendUint64(nil, uint64(id)), line...)})
}

func (c *clients) Receive(_ node.Env, from node.ID, m node.Message) {
	m, whole := receiveBy(c.courier, from, m)
	if !whole {
		return
	}
	if m.Kind == kindService {
		c.serve(from, m.Data)
		return
	}
	c.takeAnswer(m.Data[16:], time.Duration(binary.BigEndian.Uint64(m.Data)), time.Duration(binary.BigEndian.Uint64(m.Data[8:])))
}

func (c *clients) takeAnswer(line []byte, delivered, answered time.Duration) {
	var m message[json.RawMessage]
	var body header
	// The bridge that carried it has checked it.
	_ = json.Unmarshal(line, &m)
	_ = json.Unmarshal(m.Body, &body)
	c.load.Answer(load.Answer{ID: body.answers(), Client: m.Dest, Body: m.Body, Delivered: delivered, Answered: answered})
}

func (c *clients) serve(from node.ID, line []byte) {
	var m message[model.Fields]
	_ = json.Unmarshal(line, &m)
	to, kind, err := c.route(m.Src)
	if err == nil && kind == kindService {
		err = fmt.Errorf("%q is a service", m.Src)
	}
	if err != nil {
		c.env.Observe(load.TopicFailed, fmt.Appendf(nil, "%s sent the request %s, which cannot be answered: its src %v", model.DescribeNode(from), model.Excerpt(line), err))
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
		sendBy(c.courier, c.env, to, node.Message{Label: body.Type, Kind: kind, Data: answer})
	}
}

package load

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

// kinds is how many a [node.Kind] can tell apart.
const kinds = math.MaxUint8 + 1

// clientMessages follow the protocol's own kinds. A request is JSON. An answer is the request's
// id, the times at which it was delivered and answered, all as varints, and then a JSON body.
var clientMessages = []node.MessageType{{Name: "client-request", Background: true}, {Name: "client-answer", Background: true}}

// A requestHandler is a state machine that serves a model.
type requestHandler interface {
	Serve(env node.Env, request Request, reply Reply)
}

func (s system) requestKind() node.Kind { return node.Kind(len(s.own.Messages)) }

func (s system) newProtocol(setup node.Setup, self node.ID) node.Protocol {
	_, c, _ := s.layout(setup) // The trial would not run after an error.
	if self == c.Site {
		site := &clientSite{requestKind: s.requestKind(), courier: c.NewCourier()}
		site.clients = load.NewClients(c, site.send)
		return site
	}
	protocol := s.own.New(setup, self)
	if !c.Serves(self) {
		return protocol
	}
	requests, _ := protocol.(requestHandler)
	return &server{Handlers: eventloop.HandlersOf(protocol), system: s, requests: requests, site: c.Site, courier: c.NewCourier()}
}

// A server is the author's protocol, from which it hides the node of the clients.
type server struct {
	eventloop.Handlers
	system
	requests requestHandler
	site     node.ID
	courier  *load.Courier
}

func (s *server) Start(env node.Env) {
	if s.requests == nil {
		env.Observe(load.TopicFailed, complaint(env.Self(), errors.New("serves a model, but has no method Serve(node.Env, load.Request, load.Reply)")))
		return
	}
	s.Handlers.Start(env)
	env.Observe(load.TopicReady, nil)
}

func (s *server) Receive(env node.Env, from node.ID, m node.Message) {
	if from != s.site {
		s.Handlers.Receive(env, from, m)
		return
	}
	text, whole := s.courier.Receive(from, m.Data)
	if !whole {
		return
	}
	var request Request
	_ = json.Unmarshal(text, &request) // Our own clients wrote it.
	delivered := env.Now()
	s.requests.Serve(env, request, func(result Value, failure error) {
		body, err := s.body(request, result, failure)
		if err != nil {
			env.Observe(load.TopicFailed, complaint(env.Self(), err))
			return
		}
		var data []byte
		for _, number := range []int64{int64(request.MsgID), int64(delivered), int64(env.Now())} {
			data = binary.AppendVarint(data, number)
		}
		s.courier.Send(env, s.site, node.Message{Kind: s.requestKind() + 1, Data: append(data, body...)})
	})
}

func (s *server) PeerUp(env node.Env, peer node.ID) {
	if peer != s.site {
		s.Handlers.PeerUp(env, peer)
	}
}

func (s *server) PeerDown(env node.Env, peer node.ID) {
	if peer != s.site {
		s.Handlers.PeerDown(env, peer)
	}
}

// A clientSite is the node of all clients.
type clientSite struct {
	clients     *load.Clients
	env         node.Env
	requestKind node.Kind
	courier     *load.Courier
}

func (c *clientSite) Start(env node.Env) {
	c.env = env
	c.clients.Start(env)
}

func (c *clientSite) Input(_ node.Env, data []byte)     { c.clients.Input(data) }
func (c *clientSite) Timer(_ node.Env, id node.TimerID) { c.clients.Timer(id) }

func (c *clientSite) send(op *model.Operation) {
	c.courier.Send(c.env, op.Node, node.Message{Kind: c.requestKind, Label: op.Request.Type, Data: model.Encode(op.Request)})
}

func (c *clientSite) Receive(_ node.Env, from node.ID, m node.Message) {
	rest, whole := c.courier.Receive(from, m.Data)
	if !whole {
		return
	}
	var numbers [3]int64
	for i := range numbers {
		number, size := binary.Varint(rest)
		numbers[i], rest = number, rest[size:]
	}
	c.clients.Answer(load.Answer{ID: int(numbers[0]), Delivered: time.Duration(numbers[1]), Answered: time.Duration(numbers[2]), Body: slices.Clone(rest)})
}

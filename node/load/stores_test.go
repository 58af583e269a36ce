package load_test

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/netip"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/load"
	"github.com/lossybench/lossybench/node/load/internal/testdata/kv"
)

const primary node.ID = 1

var bugParam = []node.Param{{Name: "bug", Default: "none"}}

func bodyOf(request load.Request) kv.Body {
	line, _ := json.Marshal(request)
	return kv.Decode(line)
}

func resultOf(answer kv.Body) (load.Value, error) {
	return load.Value(answer.Value), map[int]error{11: load.ErrRefused, 13: errors.New("no answer"), 20: load.ErrNotFound, 22: load.ErrMismatch}[answer.Code]
}

func leaderChecker(trial node.Trial) node.Checker {
	return node.NewLeaderChecker(trial, node.LeaderRule{Winner: node.LowestID})
}

func machineStore() node.Workload {
	return load.Serve("lin-kv", node.Workload{
		Name: "machine", Params: bugParam, Messages: []node.MessageType{{Name: "passed"}},
		Roles: []string{node.RoleLeader}, Check: leaderChecker,
		New: func(setup node.Setup, _ node.ID) node.Protocol {
			return &machine{cache: kv.Cache{Bug: setup.Params.String("bug")}, replies: map[int]load.Reply{}}
		},
	})
}

type machine struct {
	cache   kv.Cache
	values  *kv.Primary
	replies map[int]load.Reply
}

func (m *machine) Start(env node.Env) {
	m.values = kv.NewPrimary(m.cache.Bug, env.Appended(), env.Append)
	node.ReportLeader(env, primary)
}

func (m *machine) Serve(env node.Env, request load.Request, reply load.Reply) {
	cached, hit := m.cache.Answer(bodyOf(request))
	switch {
	case m.cache.Bug == "no-json":
		reply("five", nil)
	case hit:
		reply(resultOf(cached))
	case env.Self() == primary:
		reply(resultOf(m.values.Apply(bodyOf(request))))
	default:
		m.replies[request.MsgID] = reply
		env.Send(primary, node.Message{Data: bodyOf(request).Encode()})
	}
}

func (m *machine) Receive(env node.Env, from node.ID, message node.Message) {
	body := kv.Decode(message.Data)
	reply, awaited := m.replies[body.InReplyTo]
	if env.Self() == primary {
		env.Send(from, node.Message{Data: m.values.Apply(body).Encode()})
	} else if awaited {
		reply(resultOf(body))
	}
}

func socketStore() node.Workload {
	return load.Serve("lin-kv", node.Workload{
		Name: "sockets", Params: bugParam, Roles: []string{node.RoleLeader}, Check: leaderChecker, Run: runSockets,
	})
}

// remoteStore has one more node, which alone has clients.
func remoteStore() node.Workload {
	return load.Serve("lin-kv", node.Workload{
		Name: "remote", Params: bugParam, Run: runSockets,
		Plan: func(setup node.Setup) (node.Plan, error) {
			return node.Plan{Processes: setup.Nodes + 1, Spared: 1}, nil
		},
	})
}

func runSockets(ctx context.Context, host node.Host) error {
	cache := kv.Cache{Bug: host.Setup().Params.String("bug")}
	ask := func(ctx context.Context, request kv.Body) kv.Body {
		return kv.Call(func() (net.Conn, error) {
			return host.Dial(ctx, "tcp", netip.AddrPortFrom(host.Addr(primary), 80).String())
		}, request)
	}
	if host.Self() == primary {
		listener, err := host.Listen("tcp", ":80")
		if err != nil {
			return err
		}
		values := kv.NewPrimary(cache.Bug, host.Appended(), host.Append)
		go values.Accept(listener)
		ask = func(_ context.Context, request kv.Body) kv.Body { return values.Apply(request) }
	}
	host.ReportLeader(primary)
	if host.Self() == primary && host.Setup().Nodes == 1 { // The spared node has the clients.
		return nil
	}
	return load.Handle(ctx, host, func(ctx context.Context, request load.Request) (load.Value, error) {
		if cache.Bug == "panic" {
			panic("planted")
		}
		answer, hit := cache.Answer(bodyOf(request))
		if !hit {
			answer = ask(ctx, bodyOf(request))
		}
		return resultOf(answer)
	})
}

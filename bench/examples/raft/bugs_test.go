package main

import (
	"encoding/json"
	"maps"
	"math"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/load"
)

// bugs are planted in the store. None of them shows without a fault.
var bugs = map[string]func(*peer) node.Protocol{
	"early-ack":      func(p *peer) node.Protocol { return earlyAck{p} },
	"local-read":     func(p *peer) node.Protocol { return localRead{p} },
	"forgotten-vote": func(p *peer) node.Protocol { return forgottenVote{p} },
	"blind-vote":     func(p *peer) node.Protocol { return blindVote{p} },
	"double-write":   func(p *peer) node.Protocol { return doubleWrite{p, map[int]load.Request{}} },
}

func workloads() []node.Workload {
	all := []node.Workload{election(), keyValueStore()}
	for _, name := range slices.Sorted(maps.Keys(bugs)) {
		w := election()
		w.Name = name
		w.New = func(setup node.Setup, self node.ID) node.Protocol { return bugs[name](newPeer(setup, self).(*peer)) }
		all = append(all, load.Serve("lin-kv", w))
	}
	return all
}

func (p *peer) leads() bool { return p.raw.BasicStatus().RaftState == raft.StateLeader }

// earlyAck is a leader that acknowledges a write once it is in its own log.
type earlyAck struct{ *peer }

func (p earlyAck) Serve(env node.Env, request load.Request, reply load.Reply) {
	if request.Type != "write" || !p.leads() {
		p.peer.Serve(env, request, reply)
		return
	}
	p.peer.Serve(env, request, func(load.Value, error) {})
	reply("", nil)
}

// localRead is a leader that answers a read without asking whether it still leads.
type localRead struct{ *peer }

func (p localRead) Serve(env node.Env, request load.Request, reply load.Reply) {
	if request.Type == "read" && p.leads() {
		reply(p.store.apply(request))
	} else {
		p.peer.Serve(env, request, reply)
	}
}

// forgottenVote restarts with its term and its log, but without its vote.
type forgottenVote struct{ *peer }

func (p forgottenVote) Start(env node.Env) { p.peer.Start(withoutVote{env}) }

type withoutVote struct{ node.Env }

func (e withoutVote) Saved() []byte {
	state := new(raftpb.HardState)
	must(proto.Unmarshal(e.Env.Saved(), state))
	state.Vote = nil
	return encode(state)
}

// blindVote compares only the last terms of two logs, and not their lengths.
type blindVote struct{ *peer }

func (p blindVote) Receive(env node.Env, from node.ID, m node.Message) {
	message := new(raftpb.Message)
	must(proto.Unmarshal(m.Data, message))
	if message.GetType() == raftpb.MsgPreVote || message.GetType() == raftpb.MsgVote {
		message.Index = new(uint64(math.MaxInt64))
	}
	m.Data = encode(message)
	p.peer.Receive(env, from, m)
}

// doubleWrite gives each new leader the unanswered requests again, although they may be in its log,
// and does not remember which it has applied.
type doubleWrite struct {
	*peer
	requests map[int]load.Request
}

func (p doubleWrite) Serve(env node.Env, request load.Request, reply load.Reply) {
	p.requests[request.MsgID] = request
	p.peer.Serve(env, request, reply)
}

func (p doubleWrite) Receive(env node.Env, from node.ID, m node.Message) {
	clear(p.store.applied)
	former := p.raw.BasicStatus().Lead
	p.peer.Receive(env, from, m)
	if p.raw.BasicStatus().Lead == former {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(p.replies)) {
		command, err := json.Marshal(p.requests[id])
		must(err)
		_ = p.raw.Propose(command) // It is dropped if there is no leader.
	}
	p.flush(env)
}

package main

import (
	"encoding/json"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/load"
)

func keyValueStore() node.Workload {
	w := election()
	w.Name, w.Summary = "raft-kv", "A linearizable key-value store on the log of go.etcd.io/raft"
	return load.Serve("lin-kv", w)
}

// Serve puts each request in the log, even a read. A follower forwards it to the leader.
func (p *peer) Serve(env node.Env, request load.Request, reply load.Reply) {
	command, err := json.Marshal(request)
	must(err)
	if p.raw.Propose(command) != nil {
		reply("", load.ErrRefused) // There is no leader.
		return
	}
	p.replies[request.MsgID] = reply
	p.flush(env)
}

// commit applies a command, and answers it if this node got the request.
func (p *peer) commit(command []byte) {
	var request load.Request
	must(json.Unmarshal(command, &request))
	result, err := p.store.apply(request)
	if p.replies[request.MsgID] != nil {
		p.replies[request.MsgID](result, err)
		delete(p.replies, request.MsgID)
	}
}

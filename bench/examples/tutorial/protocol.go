package main

import (
	"encoding/binary"

	"github.com/lossybench/lossybench/node"
)

const (
	candidate node.Kind = iota
	elected
)

// A member is one node of the ring. Every member nominates itself.
type member struct{ self, next node.ID }

func (p member) Start(env node.Env) { p.pass(env, candidate, p.self) }

func (p member) Receive(env node.Env, _ node.ID, m node.Message) {
	id := node.ID(binary.BigEndian.Uint32(m.Data))
	switch {
	case m.Kind == candidate && id > p.self:
		// Lower ids stop here, so only the highest makes a whole lap.
		p.pass(env, candidate, id)
	case m.Kind == candidate && id == p.self:
		p.follow(env, id)
	case m.Kind == elected && id != p.self:
		p.follow(env, id)
	}
}

func (p member) follow(env node.Env, leader node.ID) {
	node.ReportLeader(env, leader)
	p.pass(env, elected, leader)
}

func (p member) pass(env node.Env, kind node.Kind, id node.ID) {
	data := binary.BigEndian.AppendUint32(nil, uint32(id))
	env.Send(p.next, node.Message{Kind: kind, Data: data})
}

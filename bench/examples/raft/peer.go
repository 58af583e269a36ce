package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math"
	"strconv"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/lossybench/lossybench/node"
)

// firstCandidate campaigns at once, as Bully's initiator does, so that the first
// election measures messages and not a timeout.
const firstCandidate node.ID = 1

const (
	timerTick node.TimerID = iota
	timerSilence
	timerCampaign
)

// A peer drives one raft.RawNode.
//
// The library draws its election timeouts from crypto/rand, which no seed could
// replay. So only a leader is ticked, and others keep the same timeouts here: they
// give up on the leader after one timeout, and campaign at a seeded time before two.
type peer struct {
	nodes              int
	heartbeat, timeout time.Duration
	storage            *raft.MemoryStorage
	raw                *raft.RawNode
}

// durable is what Raft needs back after a restart. Without it, a node could vote
// twice in a term, and the library panics on hearing of entries that it once had.
type durable struct {
	State   *raftpb.HardState
	Entries []*raftpb.Entry
}

func newPeer(setup node.Setup, _ node.ID) node.Protocol {
	return &peer{
		nodes: setup.Nodes, storage: raft.NewMemoryStorage(),
		heartbeat: setup.Params.Duration(paramHeartbeat), timeout: setup.Params.Duration(paramSuspectAfter),
	}
}

func (p *peer) Start(env node.Env) {
	p.restore(env)
	var err error
	p.raw, err = raft.NewRawNode(&raft.Config{
		ID: uint64(env.Self()), Storage: p.storage, PreVote: true, CheckQuorum: true,
		HeartbeatTick: 1, ElectionTick: int(p.timeout / p.heartbeat), MaxSizePerMsg: 1 << 20, MaxInflightMsgs: 256,
		Logger: &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)},
	})
	must(err)
	p.wait(env)
	if env.Self() == firstCandidate && env.Incarnation() == 0 {
		must(p.raw.Campaign())
	}
	p.flush(env)
}

func (p *peer) Receive(env node.Env, from node.ID, m node.Message) {
	message := new(raftpb.Message)
	must(proto.Unmarshal(m.Data, message))
	before := p.raw.BasicStatus()
	must(p.raw.Step(message))
	after := p.raw.BasicStatus()
	fromLeader := after.Lead == uint64(from) && (message.GetType() == raftpb.MsgHeartbeat || message.GetType() == raftpb.MsgApp)
	if fromLeader || after.GetTerm() != before.GetTerm() || after.GetVote() != before.GetVote() {
		p.wait(env)
	}
	p.flush(env)
}

func (p *peer) Timer(env node.Env, id node.TimerID) {
	status := p.raw.BasicStatus()
	switch leads := status.RaftState == raft.StateLeader; {
	case id == timerTick && leads:
		p.raw.Tick()
		env.SetTimer(timerTick, p.heartbeat)
		p.wait(env)
	case id == timerSilence && !leads:
		if status.Lead != raft.None {
			node.ReportSuspicion(env, node.ID(status.Lead))
			must(p.raw.ForgetLeader())
		}
		env.SetTimer(timerCampaign, time.Duration(env.Rand().Int64N(int64(p.timeout))))
	case id == timerCampaign && !leads:
		must(p.raw.Campaign())
		p.wait(env)
	}
	p.flush(env)
}

// wait starts the election timeout afresh.
func (p *peer) wait(env node.Env) {
	env.SetTimer(timerSilence, p.timeout)
	env.StopTimer(timerCampaign)
}

// flush does what the library asks for: first store, then send.
func (p *peer) flush(env node.Env) {
	for p.raw.HasReady() {
		ready := p.raw.Ready()
		p.store(env, ready)
		if ready.SoftState != nil {
			node.ReportLeader(env, node.ID(ready.Lead))
			if ready.RaftState == raft.StateLeader {
				env.Observe(topicTerm, strconv.AppendUint(nil, p.raw.BasicStatus().GetTerm(), 10))
				env.SetTimer(timerTick, p.heartbeat)
			}
		}
		for _, message := range ready.Messages {
			data, err := proto.Marshal(message)
			must(err)
			env.Send(node.ID(message.GetTo()), node.Message{Kind: kindOf(message), Data: data})
		}
		p.raw.Advance(ready)
	}
}

func kindOf(message *raftpb.Message) node.Kind {
	for i, kind := range kinds {
		if kind.raft == message.GetType() {
			return node.Kind(i)
		}
	}
	panic(fmt.Sprint("no kind is declared for ", message.GetType()))
}

// store saves the whole log each time, since it only gains one empty entry a term.
func (p *peer) store(env node.Env, ready raft.Ready) {
	if !raft.IsEmptyHardState(ready.HardState) {
		must(p.storage.SetHardState(ready.HardState))
	} else if len(ready.Entries) == 0 {
		return
	}
	must(p.storage.Append(ready.Entries))
	state, _, err := p.storage.InitialState()
	must(err)
	saved := durable{State: state}
	last, err := p.storage.LastIndex()
	must(err)
	if last > 0 {
		saved.Entries, err = p.storage.Entries(1, last+1, math.MaxUint64)
		must(err)
	}
	data, err := json.Marshal(saved)
	must(err)
	env.Save(data)
}

func (p *peer) restore(env node.Env) {
	members := new(raftpb.ConfState)
	for id := range p.nodes {
		members.Voters = append(members.Voters, uint64(id+1))
	}
	must(p.storage.ApplySnapshot(&raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{ConfState: members}}))
	if data := env.Saved(); len(data) > 0 {
		var saved durable
		must(json.Unmarshal(data, &saved))
		must(p.storage.SetHardState(saved.State))
		must(p.storage.Append(saved.Entries))
	}
}

// must panics, which fails the trial with the cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

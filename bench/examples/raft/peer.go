package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"strconv"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/load"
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
	batchBytes         int
	storage            *raft.MemoryStorage
	raw                *raft.RawNode
	store              store
	// replies holds the requests that this node has proposed, by their ids.
	replies map[int]load.Reply
}

func newPeer(setup node.Setup, _ node.ID) node.Protocol {
	return &peer{
		nodes: setup.Nodes, storage: raft.NewMemoryStorage(), store: newStore(), replies: map[int]load.Reply{},
		batchBytes: batchBytes(setup),
		heartbeat:  setup.Params.Duration(paramHeartbeat), timeout: setup.Params.Duration(paramSuspectAfter),
	}
}

// batchBytes bounds the entries of one message. In a datagram, it leaves room for
// the message's other fields, and for the few bytes that frame each entry.
func batchBytes(setup node.Setup) int {
	if setup.Delivery.Lossy {
		return setup.Delivery.MaxMessage*9/10 - 100
	}
	return 32 << 10
}

func (p *peer) Start(env node.Env) {
	p.restore(env)
	var err error
	p.raw, err = raft.NewRawNode(&raft.Config{
		ID: uint64(env.Self()), Storage: p.storage, PreVote: true, CheckQuorum: true,
		HeartbeatTick: 1, ElectionTick: int(p.timeout / p.heartbeat),
		// The library batches entries once this window is full. A small message does not hold up a heartbeat for long.
		MaxInflightMsgs: 16, MaxSizePerMsg: uint64(p.batchBytes),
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
	// A forwarded proposal is dropped if there is no leader, and its client then times out.
	if err := p.raw.Step(message); !errors.Is(err, raft.ErrProposalDropped) {
		must(err)
	}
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

// flush does what the library asks for: first persist, then send, then apply.
func (p *peer) flush(env node.Env) {
	for p.raw.HasReady() {
		ready := p.raw.Ready()
		p.persist(env, ready)
		if ready.SoftState != nil {
			node.ReportLeader(env, node.ID(ready.Lead))
			if ready.RaftState == raft.StateLeader {
				env.Observe(topicTerm, strconv.AppendUint(nil, p.raw.BasicStatus().GetTerm(), 10))
				env.SetTimer(timerTick, p.heartbeat)
			}
		}
		for _, message := range ready.Messages {
			env.Send(node.ID(message.GetTo()), node.Message{Kind: kindOf(message), Data: encode(message)})
		}
		for _, entry := range ready.CommittedEntries {
			// A new leader's first entry is empty.
			if len(entry.GetData()) > 0 {
				p.commit(entry.GetData())
			}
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

// persist writes the entries before the commit index that may refer to them. Without
// the term and the vote, a node that restarts could vote twice in a term.
func (p *peer) persist(env node.Env, ready raft.Ready) {
	for _, entry := range ready.Entries {
		env.Append(encode(entry))
	}
	must(p.storage.Append(ready.Entries))
	if !raft.IsEmptyHardState(ready.HardState) {
		env.Save(encode(ready.HardState))
	}
}

// restore replays the log, in which an entry replaces all earlier ones from its index on.
// The library then commits them again, and so rebuilds the store.
func (p *peer) restore(env node.Env) {
	members := new(raftpb.ConfState)
	for id := range p.nodes {
		members.Voters = append(members.Voters, uint64(id+1))
	}
	must(p.storage.ApplySnapshot(&raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{ConfState: members}}))
	for _, record := range env.Appended() {
		entry := new(raftpb.Entry)
		must(proto.Unmarshal(record, entry))
		must(p.storage.Append([]*raftpb.Entry{entry}))
	}
	state := new(raftpb.HardState)
	must(proto.Unmarshal(env.Saved(), state))
	must(p.storage.SetHardState(state))
}

func encode(message proto.Message) []byte {
	data, err := proto.Marshal(message)
	must(err)
	return data
}

// must panics, which fails the trial with the cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

package main

import (
	"fmt"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/lossybench/lossybench/node"
)

// The built-in elections have the same two keys, so one --set gives all the same detector.
const (
	paramHeartbeat    = "heartbeat"
	paramSuspectAfter = "suspect-after"
)

// kinds lists all that Raft sends when its log is never compacted. A
// message's node.Kind is its place here.
var kinds = []struct {
	raft raftpb.MessageType
	node.MessageType
}{
	{raftpb.MsgPreVote, node.MessageType{Name: "prevote"}},
	{raftpb.MsgPreVoteResp, node.MessageType{Name: "prevote-reply"}},
	{raftpb.MsgVote, node.MessageType{Name: "vote"}},
	{raftpb.MsgVoteResp, node.MessageType{Name: "vote-reply"}},
	{raftpb.MsgApp, node.MessageType{Name: "append"}},
	{raftpb.MsgAppResp, node.MessageType{Name: "append-reply"}},
	{raftpb.MsgProp, node.MessageType{Name: "forward"}},
	{raftpb.MsgHeartbeat, node.MessageType{Name: "heartbeat", Background: true}},
	{raftpb.MsgHeartbeatResp, node.MessageType{Name: "heartbeat-reply", Background: true}},
}

func election() node.Workload {
	w := node.Workload{
		Name:    "raft",
		Summary: "Leader election of go.etcd.io/raft, with pre-vote; any node of a majority may win",
		Params: []node.Param{
			{Name: paramHeartbeat, Help: "time between the leader's heartbeats", Default: "100ms", Parse: node.DurationAtLeast(time.Millisecond)},
			{
				Name: paramSuspectAfter, Help: "Raft's election timeout", Parse: node.DurationAtLeast(time.Millisecond),
				Default: "1s, or five round trips",
				Derive:  func(sweep node.Sweep) string { return max(time.Second, 10*sweep.MaxDelay).String() },
			},
		},
		ToleratesLoss:   true,
		Roles:           []string{node.RoleLeader},
		ToleratesFaults: []string{"crash", "kill", "restart", "pause", "partition", "cut", "link"},
		Plan:            plan,
		New:             newPeer,
		Check:           newChecker,
	}
	for _, kind := range kinds {
		w.Messages = append(w.Messages, kind.MessageType)
	}
	return w
}

func plan(setup node.Setup) (node.Plan, error) {
	heartbeat, timeout := setup.Params.Duration(paramHeartbeat), setup.Params.Duration(paramSuspectAfter)
	if timeout < 2*heartbeat {
		return node.Plan{}, fmt.Errorf("%s=%s must be at least twice %s=%s", paramSuspectAfter, timeout, paramHeartbeat, heartbeat)
	}
	return node.Plan{Links: node.CompleteGraph(setup.Nodes), Initiators: []node.ID{firstCandidate}, Heartbeat: heartbeat}, nil
}

// topicTerm holds the term that the observer has just won.
const topicTerm = "term"

// A checker adds Raft's own promise, one leader a term, to those of any election.
type checker struct {
	*node.LeaderChecker
	winners map[string]node.ID
}

func newChecker(trial node.Trial) node.Checker {
	// A follower campaigns within two timeouts, and a lone leader steps down as soon.
	rule := node.LeaderRule{Majority: true, Settle: 3 * trial.Setup().Params.Duration(paramSuspectAfter)}
	return checker{node.NewLeaderChecker(trial, rule), map[string]node.ID{}}
}

func (c checker) Observe(o node.Observation) error {
	if o.Topic != topicTerm {
		return c.LeaderChecker.Observe(o)
	}
	term := string(o.Data)
	if other, won := c.winners[term]; won {
		return fmt.Errorf("nodes %d and %d both won term %s", other, o.Node, term)
	}
	c.winners[term] = o.Node
	return nil
}

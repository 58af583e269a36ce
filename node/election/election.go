// Package election holds three leader elections as workloads: Bully, Ring and
// Yo-Yo. All survive deaths, restarts, pauses and partitions.
package election

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/node"
)

const paramInitiator = "initiator"

const (
	timerHeartbeat node.TimerID = iota
	timerAnswer
	timerLeader
)

// Workloads returns bully, ring and yoyo.
func Workloads() []node.Workload {
	return []node.Workload{bullyWorkload(), ringWorkload(), yoyoWorkload()}
}

func initiatorParam() node.Param {
	words := node.OneOf("lowest", "highest", "random", "all")
	return node.Param{
		Name: paramInitiator, Default: "lowest",
		Help: "who starts the election: lowest, highest, random, all or a node's id",
		Parse: func(value string) (string, error) {
			id, err := strconv.Atoi(strings.TrimSpace(value))
			if err != nil {
				return words(value)
			}
			if id < 1 {
				return "", fmt.Errorf("there is no node %d: ids start at 1", id)
			}
			return strconv.Itoa(id), nil
		},
	}
}

func initiators(setup node.Setup) []node.ID {
	switch setup.Params.String(paramInitiator) {
	case "lowest":
		return []node.ID{1}
	case "highest":
		return []node.ID{node.ID(setup.Nodes)}
	case "random":
		return []node.ID{node.ID(1 + seed.Rand(setup.Seed, "initiator").IntN(setup.Nodes))}
	case "all":
		return span(1, node.ID(setup.Nodes))
	default:
		return []node.ID{node.ID(setup.Params.Int(paramInitiator))}
	}
}

// span lists the ids from first to last.
func span(first, last node.ID) []node.ID {
	ids := make([]node.ID, 0, max(0, last-first+1))
	for id := first; id <= last; id++ {
		ids = append(ids, id)
	}
	return ids
}

// check gives the checker time to see a fault noticed: a silence, and the
// heartbeats that it takes to start and end one.
func check(rule node.LeaderRule) func(node.Trial) node.Checker {
	return func(trial node.Trial) node.Checker {
		rule := rule
		if setup := trial.Setup(); setup.Faults {
			rule.Settle = 2 * setup.Params.Duration(paramSuspectAfter)
		}
		return node.NewLeaderChecker(trial, rule)
	}
}

// A belief is whom a node follows. It outlasts the round that produced it,
// until the node suspects that leader or learns of another.
type belief struct{ leader node.ID }

func (b *belief) follow(env node.Env, leader node.ID) {
	if leader != b.leader {
		b.leader = leader
		node.ReportLeader(env, leader)
	}
}

// message encodes what all three algorithms send: a list of small numbers.
func message(kind node.Kind, fields ...int) node.Message {
	var data []byte
	for _, field := range fields {
		data = binary.AppendUvarint(data, uint64(field))
	}
	return node.Message{Kind: kind, Data: data}
}

func fieldsOf(m node.Message) []int {
	fields := node.Varints[int](m.Data)
	if fields == nil {
		panic(fmt.Sprintf("a message arrived damaged: %x", m.Data))
	}
	return fields
}

// broadcast takes peers in rising order. The highest goes first, since its answer decides.
func broadcast(env node.Env, peers []node.ID, m node.Message) {
	for _, peer := range slices.Backward(peers) {
		env.Send(peer, m)
	}
}

// tolerated are the faults after which every election here agrees again.
var tolerated = []string{"crash", "kill", "restart", "pause", "partition", "cut", "link"}

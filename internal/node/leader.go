package node

import (
	"encoding/binary"
	"time"
)

// RoleLeader is the role that a [LeaderChecker] serves. A workload lists it in
// [Workload.Roles], so that a fault can say `crash leader`.
const RoleLeader = "leader"

const (
	topicLeader    = "leader"
	topicSuspicion = "suspicion"
	topicTimeout   = "timeout"
)

// ReportLeader tells a [LeaderChecker] whom this node now follows: itself if
// it leads, or 0 if it knows no leader. Repeating a report changes nothing.
func ReportLeader(env Env, leader ID) {
	env.Observe(topicLeader, appendIDs(nil, leader))
}

// ReportSuspicion tells a [LeaderChecker] that this node takes peer for dead.
func ReportSuspicion(env Env, peer ID) {
	env.Observe(topicSuspicion, appendIDs(nil, peer))
}

// ReportTimeout tells a [LeaderChecker] that this node waited in vain. The
// timeout counts as false if one of the awaited was running and reachable all
// the while or, when none is named, if no fault fell within the wait.
func ReportTimeout(env Env, waited time.Duration, awaited ...ID) {
	env.Observe(topicTimeout, appendIDs(binary.AppendUvarint(nil, uint64(waited)), awaited...))
}

func appendIDs(data []byte, ids ...ID) []byte {
	for _, id := range ids {
		data = binary.AppendUvarint(data, uint64(id))
	}
	return data
}

// Varints reads a list of unsigned varints, and returns nil for data that is anything else.
func Varints[Number ~int | ~int64](data []byte) []Number {
	numbers := make([]Number, 0, len(data))
	for len(data) > 0 {
		number, size := binary.Uvarint(data)
		if size <= 0 {
			return nil
		}
		numbers, data = append(numbers, Number(number)), data[size:]
	}
	return numbers
}

// A Winner says which node of a component should lead it.
type Winner int

// The winners that a [LeaderRule] can ask for.
const (
	AnyID Winner = iota
	HighestID
	LowestID
)

// A LeaderRule says what a correct election is. The running nodes fall into
// components, joined by pairs that reach each other both ways, and all nodes of
// a component must follow one of its members.
type LeaderRule struct {
	Winner Winner
	// OverLinks joins components by [Plan.Links] only, for a protocol that
	// talks to its neighbours and no one else.
	OverLinks bool
	// Majority asks for a leader only in a component of over half of all nodes.
	Majority bool
	// Settle is the longest that the protocol takes to notice that something
	// is wrong. Agreement is not trusted until that long after the last fault,
	// and a wrong result is a violation once it has stood that long. Zero means
	// ten of [Plan.Heartbeat].
	Settle time.Duration
}

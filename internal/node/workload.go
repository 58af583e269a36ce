package node

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

// A Workload is a protocol with all that it takes to run and judge it.
type Workload struct {
	// Name is what --workload takes: lower-case letters, digits and hyphens.
	Name string
	// Summary is one line for `lossybench list`.
	Summary string
	// Messages describes each [Kind], by index.
	Messages []MessageType
	// ToleratesDisorder allows transports on which any message may overtake another.
	// ToleratesLoss also allows datagrams, which are small, and may be lost or
	// repeated without a PeerDown. [Setup.Delivery] says what holds in a trial.
	ToleratesDisorder, ToleratesLoss bool
	// Params are the keys that --set takes for this workload.
	Params []Param
	// Roles are the names that a fault may target; see [RoleChecker].
	Roles []string
	// ToleratesFaults names the kinds of fault that --chaos draws, such as "crash". The protocol must stay
	// safe during them, and recover once they end. Nil means pause, partition, cut and link.
	ToleratesFaults []string
	// Metrics describes the figures that the checker puts in [Outcome.Extra]. A
	// figure that is not described is reported too, with no unit and no direction.
	// Unless Metrics is nil, run takes such a figure only as --metric extra_NAME.
	Metrics []Metric

	// Plan lays out one trial, as a pure function of the setup. An error
	// refuses the run before any process starts. Nil means a complete graph.
	Plan func(Setup) (Plan, error)
	// New makes one node's protocol. It runs in that node's process.
	New func(setup Setup, self ID) Protocol
	// Run takes the place of New, for code that has its own sockets and goroutines.
	// It is called once for each incarnation of a node. An error fails the trial;
	// after nil, the node lives on with the goroutines that Run started. ctx ends
	// when the node has been killed, unless its process died with it.
	//
	// Such a workload has no transport, no Messages, no [Plan.Links] and no ideal.
	Run func(ctx context.Context, host Host) error
	// TakesTransport is for the built-in workloads whose Run opens connections of lossybench's
	// own transports. It says whether --transport chooses any of them.
	TakesTransport func(Params) bool
	// Check makes the checker of one trial. It runs in the orchestrator.
	Check func(Trial) Checker
}

// A Metric is a figure's name, its unit, and which direction is better.
type Metric = reports.Metric

// The values of [Metric.Better].
const (
	Lower  = reports.Lower
	Higher = reports.Higher
)

// A MessageType names a kind of message in results.
type MessageType struct {
	Name string
	// Background marks traffic that never stops, such as heartbeats. It is
	// counted apart, and a trial does not wait for it to drain.
	Background bool
}

// Setup is what one trial is asked to do. Every node gets the same.
type Setup struct {
	// Nodes is the value of --nodes.
	Nodes int
	// Seed depends only on the run's seed and the trial's number.
	Seed uint64
	// Params holds a value for each of the workload's parameters.
	Params Params
	// Faults says whether the trial has a fault schedule.
	Faults bool
	// Endless says that the nodes run until they are interrupted, as under `lossybench up`.
	// [Checker.Outcome] is then never called, so a checker should keep nothing for it.
	Endless bool
	// MinRate is the bits per second that a node can always send, spread evenly over
	// the other Nodes. It is 0 if no link or node has a rate limit.
	MinRate int64
	// Delivery says what the transport may do to messages.
	Delivery Delivery `json:",omitzero"`
}

// A Link joins two nodes, both ways.
type Link struct{ A, B ID }

// A Plan is the layout of one trial.
type Plan struct {
	// Processes is the number of nodes to start. Zero means [Setup.Nodes].
	Processes int
	// Spared is how many of the last processes no fault can name or cut off. They
	// stand for the world around the protocol, such as its clients.
	Spared int
	// Subprocesses says that each node but the spared ones runs a program beside its
	// protocol, as Maelstrom's do. Faults and CPU time then cover that program too.
	Subprocesses bool
	// Links are connected before the trial starts. Any other pair is dialled
	// when first used, through the impaired network.
	Links []Link
	// Initiators start last, and the first of them starts the trial's clock.
	// Nil means all nodes.
	Initiators []ID
	// Heartbeat is the protocol's period, if it has one. Faults are put off by
	// a seeded part of it, so that results do not lock to its phase.
	Heartbeat time.Duration
	// Duration is how long the trial is meant to last on a perfect network,
	// where the parameters set that. The default timeout is added to it.
	Duration time.Duration
	// LoadLength is how long a load keeps sending, where the parameters set that.
	// A fault that does not end within it is refused, since it would disturb nothing.
	LoadLength time.Duration
	// Finite says that the nodes do a fixed amount of work. If they finish it before a
	// fault has begun, the trial is an error, since that fault would disturb nothing.
	Finite bool
	// Hops is the longest chain of messages that wait for one another, where the
	// parameters set that. The default timeout allows for the delay of each.
	Hops int
	// LinkBytes is the most that one link must carry, and NodeBytes the most that
	// one node must send. The default timeout and the estimate allow for the time
	// that they take under a rate limit. Zero means only small messages.
	LinkBytes, NodeBytes int64
	// NodeBytesIn is the most that one node must receive, if that is more than LinkBytes.
	NodeBytesIn int64
	// EndWhenQuiet keeps the trial going until no running node has a timer set, so that
	// all that the protocol sends is counted. It is for protocols whose timers stop.
	EndWhenQuiet bool
	// NoSimulation, if set, says why simulated time means nothing for this
	// trial. It then has no ideal, and --network sim refuses it.
	NoSimulation string
	// Unpaced says that nodes send as fast as they can for all of Duration.
	// --network virtual then needs a rate limit or a cost for each message.
	Unpaced bool
	// Transfers lists the pairs in which A sends to B as fast as its socket allows, for
	// all of Duration. --network virtual then needs a limit on the path of each.
	Transfers []Link
}

// CompleteGraph links every pair of the nodes 1..n.
func CompleteGraph(n int) []Link {
	links := make([]Link, 0, n*(n-1)/2)
	for a := ID(1); int(a) <= n; a++ {
		for b := a + 1; int(b) <= n; b++ {
			links = append(links, Link{a, b})
		}
	}
	return links
}

// FindWorkload looks one up among those that were passed to bench.Init.
func FindWorkload(registered []Workload, name string) (Workload, error) {
	i := slices.IndexFunc(registered, func(w Workload) bool { return w.Name == name })
	if i < 0 {
		return Workload{}, fmt.Errorf("the workload %q was not passed to bench.Init", name)
	}
	return registered[i], nil
}

package scenario

import (
	"cmp"
	"time"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	// jitterAllowance is how many times its jitter a link is taken to add at worst.
	jitterAllowance = 3
	// smallPacketBytes is a heartbeat or a vote, with its headers.
	smallPacketBytes = 128
)

func (s schedule) linkChanges() []link.Model {
	var changes []link.Model
	for _, f := range s.faults {
		changes = append(changes, f.Change())
	}
	return changes
}

// WorstLink is the worst that any link is at any time of a trial.
func WorstLink(spec trial.Spec) link.Model {
	worst := spec.Network.Worst(spec.Plan.Processes)
	routes := worst
	if spec.Network.Graph != nil {
		routes = routes.Worse(fault.WorstDetour(spec.Faults, spec.Network))
		worst = routes
	}
	for _, f := range spec.Faults {
		change := spec.Network.AtMeanRate(f.Change())
		// To lose every packet is a cut, which timeouts should detect and not outlast.
		if change.Loss == 1 {
			change.Loss = 0
		}
		if spec.Network.Graph != nil {
			change.Delay += routes.Delay // It is that of only a part of a route.
		}
		worst = worst.Worse(change)
	}
	return worst
}

// minRate is [node.Setup.MinRate].
func minRate(spec trial.Spec) int64 {
	network := spec.Network
	spec.Network.NodeRate, spec.Network.NodeRateIn = 0, 0
	allLinks := link.Model{Rate: WorstLink(spec).Rate}
	if network.Graph == nil { // In a graph, all of a node's links may share the slowest edge.
		allLinks.Rate *= int64(spec.Setup.Nodes - 1)
	}
	return allLinks.Worse(link.Model{Rate: network.NodeRate}).Worse(link.Model{Rate: network.NodeRateIn}).Rate
}

// WorstCase is what a trial's time limit must allow for.
func WorstCase(spec trial.Spec) node.Sweep {
	worst := WorstLink(spec)
	// A message may wait behind a full packet, behind its sender's messages to all other
	// nodes and theirs to its receiver, and for the end of a pause in a trace.
	toAll := float64(smallPacketBytes * (spec.Plan.Processes - 1))
	pause, _ := spec.Network.TraceWaits()
	sending := link.SendingTime(float64(spec.Network.PacketSize()), worst.Rate) +
		link.SendingTime(toAll, spec.Network.NodeRate) + link.SendingTime(toAll, spec.Network.NodeRateIn)
	faultsEnd := fault.End(spec.Faults)
	if spec.Network.Graph != nil {
		// Half of all nodes may send theirs over one edge.
		sending += link.SendingTime(toAll*float64(spec.Plan.Processes)/2, worst.Rate)
		if len(spec.Faults) > 0 {
			faultsEnd += cmp.Or(spec.Network.Reroute, link.DefaultReroute)
		}
	}
	return node.Sweep{
		MaxNodes: spec.Setup.Nodes, MaxLoss: worst.Loss, Faults: len(spec.Faults) > 0, FaultsEnd: faultsEnd,
		MinDelay: spec.Network.ShortestDelay(spec.Plan.Processes),
		MaxDelay: worst.Delay + jitterAllowance*worst.Jitter + pause + time.Duration(sending*float64(time.Second)),
	}
}

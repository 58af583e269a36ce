package sweep

import (
	"math"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/internal/engine/stall"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/link"
)

const (
	// baseTimeout is what a trial gets beyond the time that it is meant to take.
	baseTimeout = 30 * time.Second
	// slack multiplies the expected times that a timeout allows for.
	slack = 3
	// laps is how often a message may visit every node.
	laps = 4
	// headerBytes is about what IP and either TCP or QUIC add to each packet.
	headerBytes = 60
)

// defaultTimeout allows for the trial's length, its faults, its chains of messages and its bytes.
func defaultTimeout(spec trial.Spec) time.Duration {
	worst := scenario.WorstCase(spec)
	hop := worst.MaxDelay.Seconds()
	if worst.MaxLoss < 1 {
		hop += worst.MaxLoss * stall.OneLoss(worst).Seconds()
	}
	travel := hop * float64(max(laps*spec.Plan.Processes, slack*spec.Plan.Hops))
	transfer := transferTime(spec, func(m link.Model) float64 { return max(timeAtRate(spec, m), timeUnderLoss(spec, m)) })
	_, traceLag := spec.Network.TraceWaits()
	return fromSeconds((baseTimeout + spec.Plan.Duration + worst.FaultsEnd + traceLag).Seconds() + travel + slack*transfer).Round(time.Second)
}

func fromSeconds(seconds float64) time.Duration {
	return time.Duration(min(seconds, scenario.MaxTimeout.Seconds()) * float64(time.Second))
}

// transferTime is how many seconds the plan's bytes take, given their time on one kind of link.
func transferTime(spec trial.Spec, timeOn func(link.Model) float64) float64 {
	whileFaultsLast := timeOn(scenario.WorstLink(spec))
	afterFaults := timeOn(spec.Network.Worst(spec.Plan.Processes))
	for _, f := range spec.Faults {
		if f.Settings == nil {
			continue
		}
		if f.For == 0 {
			return whileFaultsLast
		}
		afterFaults += f.For.Seconds()
	}
	return min(whileFaultsLast, afterFaults)
}

func payloadPerPacket(spec trial.Spec) float64 {
	return float64(spec.Network.PacketSize() - headerBytes)
}

func timeAtRate(spec trial.Spec, m link.Model) float64 {
	withHeaders := float64(spec.Network.PacketSize()) / payloadPerPacket(spec)
	bytes := float64(spec.Plan.LinkBytes)
	if spec.Network.Graph != nil {
		bytes *= float64(max(len(spec.Plan.Links), 1)) // All links may share one edge.
	}
	// Cross traffic does not yield, but even too much of it leaves some room.
	const leastShare = 10
	left := max(m.Rate-m.CrossTraffic, m.Rate/leastShare)
	return withHeaders * max(link.SendingTime(bytes, left),
		link.SendingTime(float64(spec.Plan.NodeBytes), spec.Network.NodeRate),
		link.SendingTime(float64(spec.Plan.NodeBytesIn), spec.Network.NodeRateIn))
}

// timeUnderLoss uses Reno's throughput, from Padhye et al., SIGCOMM 1998.
func timeUnderLoss(spec trial.Spec, m link.Model) float64 {
	p := m.Loss
	if p == 1 {
		return 0 // no timeout is long enough
	}
	roundTrip := 2 * (m.Delay + m.Jitter).Seconds()
	rto := sockopt.DefaultRTOFloor.Seconds() + roundTrip
	perPacket := roundTrip*math.Sqrt(2*p/3) + rto*min(1, 3*math.Sqrt(3*p/8))*p*(1+32*p*p)
	return perPacket * float64(spec.Plan.LinkBytes) / payloadPerPacket(spec)
}

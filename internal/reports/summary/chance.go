package summary

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
)

const (
	// leastStalls is the number of stalls that a cell must expect before a figure that stalls
	// decide gets an interval. Fewer than one such cell in a hundred then sees none.
	leastStalls = 5
	// roundTrials rounds a needed number of trials up, since the next trials will differ a little.
	roundTrials = 10
	defaultMTU  = 1500
)

// IsExact says that more trials would only repeat the metric's value. Identical trials on
// a link that draws random numbers have only missed its rare events so far.
func (c *Cell) IsExact(m Metric) bool {
	if backend.Backend(c.Network).InRealTime() || c.linkIsRandom() || c.seedChoosesNodes() {
		return false
	}
	sample := c.Sample(m)
	if m.IsPercentile() && len(sample) == 0 {
		sample = c.Sample(Mean) // A trial alone is too short for this percentile.
	}
	// No event in some time does not show that a rate is zero.
	return len(sample) == len(c.Trials) && len(sample) >= MinTrials && c.Failed() == 0 && sample.Identical() && !m.IsRate()
}

// seedChoosesNodes says that trials differ in whom a fault hits, or in what the nodes
// send. A figure may then depend on a choice that no trial has made yet.
func (c *Cell) seedChoosesNodes() bool {
	return c.hasRandomTarget() || !c.Sample(Messages).Identical() && c.Has(Messages)
}

func (c *Cell) hasRandomTarget() bool {
	return c.HasFault(reports.ChaosWord) || slices.ContainsFunc(c.Schedule, func(fault string) bool { return strings.Contains(fault, "random") })
}

// trialsToMeetEachNode is the number of trials in which the seed is due to choose
// any one node, such as the leader, often enough.
func (c *Cell) trialsToMeetEachNode(means Sample) int {
	if c.hasRandomTarget() || means.Identical() && c.seedChoosesNodes() {
		return leastStalls * c.Nodes
	}
	return 0
}

func (c *Cell) linkIsRandom() bool {
	return slices.ContainsFunc(link.Declarations(), func(s link.Declaration) bool {
		return s.Random && (s.Of(c.Link).Number > 0 || c.setsSomeLinks(s.Name))
	})
}

// setsSomeLinks says that an override, an edge or a fault gives some links a setting.
func (c *Cell) setsSomeLinks(name string) bool {
	return strings.Contains(c.Link.Overrides+" "+c.Link.Graph+" "+strings.Join(c.Schedule, " "), name+"=")
}

// lossRate is the chance that a packet starts a run of losses.
func (c *Cell) lossRate() float64 {
	rate := c.Link.Loss
	if rate == 0 && c.setsSomeLinks("loss") {
		packets := c.Packets()
		rate = float64(max(1, packets.Lost)) / float64(max(1, packets.Sent))
	}
	return rate / max(1, c.Link.Burst)
}

// trialsToMeetLoss is the number of trials in which enough stalls are due. It goes by the
// link and not by the stalls that were seen: an interval that was printed only after
// many stalls would be too high whenever it was printed.
func (c *Cell) trialsToMeetLoss(means Sample) int {
	var exposed Sample
	for _, t := range c.Trials {
		if t.Status == reports.StatusOK {
			exposed = append(exposed, float64(exposedPackets(t)))
		}
	}
	rate := c.lossRate()
	if rate == 0 || !finite(means.Mean()) || !(exposed.Mean() > 0) {
		return 0
	}
	needed := leastStalls / (rate * exposed.Mean())
	if float64(len(means)) >= needed && means.Identical() {
		needed = leastStalls / rate // The stalls stayed away, so perhaps only one packet can cause one.
	}
	if float64(len(means)) >= needed || needed <= MinTrials {
		return 0
	}
	return roundTrials * int(math.Ceil(needed/roundTrials))
}

// exposedPackets is a low estimate of the number of packets whose loss would delay a trial.
func exposedPackets(t *reports.Trial) int64 {
	switch {
	case t.Load != nil:
		return min(t.Packets.Sent, max(t.Delivered, t.Bytes/int64(cmp.Or(t.Link.MTU, defaultMTU))))
	case t.Hops > 0:
		return int64(max(t.Hops, t.Nodes-1))
	default:
		// This is one node's packets, of which half are acknowledgements.
		return min(t.Packets.Sent, max(1, t.Packets.Sent/int64(2*max(1, t.Nodes))))
	}
}

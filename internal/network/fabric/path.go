package fabric

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/network/link"
)

// minHoldBack is the least that a reordered packet falls behind.
const minHoldBack = time.Millisecond

// paths holds the directed links that have been used, made as they are needed.
type paths struct {
	network link.Network
	seed    uint64
	// generation counts resets, which each path catches up with when next used.
	generation int
	// from[a][b] leads from node a to b.
	from []map[int]*path
	// uplinks limit what each node sends, and downlinks what it receives.
	uplinks, downlinks []bottleneck
	// departures says when each busy bottleneck will have sent its first packet,
	// and when each packet in flight reaches a downlink that limits.
	departures *schedule
	// resetAt is when the generation began.
	resetAt time.Duration
}

func newPaths(nodes int) paths {
	ps := paths{from: make([]map[int]*path, nodes+1), departures: new(schedule)}
	ps.uplinks = slices.Repeat([]bottleneck{{departures: ps.departures}}, nodes+1)
	ps.downlinks = slices.Clone(ps.uplinks)
	return ps
}

func (ps *paths) reset(network link.Network, seed uint64, now time.Duration) {
	ps.network, ps.seed, ps.resetAt = network, seed, now
	ps.generation++
	ps.limitNodes(ps.uplinks, network.NodeRate, now)
	ps.limitNodes(ps.downlinks, network.NodeRateIn, now)
	// A path with packets still to send cannot wait until it is next used.
	for _, event := range slices.Collect(ps.departures.All()) {
		if event.leaving == nil {
			continue
		}
		for _, p := range event.leaving.queue[event.leaving.first:] {
			ps.between(p.path.from, p.path.to)
		}
	}
}

func (ps *paths) limitNodes(limits []bottleneck, rate int64, now time.Duration) {
	m := link.Model{Rate: rate, Queue: ps.network.Queue}
	if rate > 0 {
		m.Delay = ps.network.Worst(len(ps.from) - 1).Delay
	}
	for i := range limits {
		limits[i].configure(m, runningTrace{}, ps.network.PacketSize(), now)
	}
}

func (ps *paths) between(from, to int) *path {
	if ps.from[from] == nil {
		ps.from[from] = map[int]*path{}
	}
	p := ps.from[from][to]
	if p == nil {
		p = &path{from: from, to: to, uplink: &ps.uplinks[from], downlink: &ps.downlinks[to], limit: bottleneck{departures: ps.departures}}
		p.random = *rand.New(&p.source)
		ps.from[from][to] = p
	}
	if p.generation != ps.generation {
		p.generation, p.cut = ps.generation, false
		p.source.Seed(seed.Derive(ps.seed, "link", from, to), ps.seed)
		p.phase.Seed(seed.Derive(ps.seed, "phase", from, to), ps.seed)
		ps.setModel(p, ps.network.Between(from, to), ps.resetAt)
	}
	return p
}

func (ps *paths) isCut(p *path) bool { return p.cut && p.generation == ps.generation }

// A path is the state of one directed link.
type path struct {
	from, to   int
	generation int
	cut        bool
	model      link.Model
	source     rand.PCG
	random     rand.Rand
	// phase is apart from source, so that an overflow changes no packet's other draws.
	phase rand.PCG
	// lossChance is that of the next packet, which in bursts depends on the last.
	lossChance float64
	uplink     *bottleneck
	limit      bottleneck
	downlink   *bottleneck
	// lastDue keeps packets in order when their delays differ.
	lastDue time.Duration
}

// setModel lets every trace begin with the generation, so that no fault restarts one.
func (ps *paths) setModel(p *path, m link.Model, now time.Duration) {
	p.model, p.lossChance = m, m.Loss
	trace := runningTrace{ps.network.Traces[m.RateTrace], ps.resetAt}
	p.limit.configure(ps.network.AtMeanRate(m), trace, ps.network.PacketSize(), now)
}

// A fate is what becomes of a wire packet, unless a queue drops it: 0, 1 or 2
// copies arrive.
type fate struct {
	copies int
	// Later packets may overtake this one during holdBack, but not during delay.
	delay, holdBack time.Duration
}

// draw decides a packet's fate as it enters, so that the k'th packet's draws do
// not depend on the timing of earlier ones.
func (p *path) draw() fate {
	lost, duplicated, heldBack := p.lose(), p.chance(p.model.Duplicate), p.chance(p.model.Reorder)
	result := fate{copies: 1, delay: max(p.model.Delay+p.jitter(), 0)}
	if lost {
		return fate{}
	}
	if heldBack {
		result.holdBack = max(p.model.Delay/2, minHoldBack)
	}
	if duplicated {
		result.copies++
	}
	return result
}

func (p *path) arrival(sent time.Duration, f fate) time.Duration {
	p.lastDue = max(sent+f.delay, p.lastDue)
	return p.lastDue + f.holdBack
}

func (p *path) chance(share float64) bool { return share > 0 && p.random.Float64() < share }

// lateBytes is how far a full queue drains if a packet comes late by a random part of
// its own sending time. Without such noise, the exact phase of arrivals and departures
// would decide every drop, and the same way in each trial (Floyd and Jacobson, 1992).
// Only the decision sees the noise, so no packet is really late.
func (p *path) lateBytes(size int) float64 {
	return float64(size) * float64(p.phase.Uint64()) / math.MaxUint64
}

// lose steps a Gilbert-Elliott chain whose bad state loses every packet and
// whose good state none. Its two rates follow from the mean loss and burst.
func (p *path) lose() bool {
	lost := p.chance(p.lossChance)
	if loss, burst := p.model.Loss, p.model.Burst; burst > 0 && loss < 1 {
		if lost {
			p.lossChance = 1 - 1/burst
		} else {
			p.lossChance = loss / (burst * (1 - loss))
		}
	}
	return lost
}

// jitter has a mean of zero.
func (p *path) jitter() time.Duration {
	if p.model.Jitter == 0 {
		return 0
	}
	var draw float64
	switch p.model.JitterShape {
	case link.Normal:
		draw = p.random.NormFloat64()
	case link.Pareto:
		// With shape 3 and scale 1, the mean is 3/2 and the variance 3/4.
		draw = (1/math.Cbrt(1-p.random.Float64()) - 1.5) / math.Sqrt(0.75)
	default:
		draw = 2*p.random.Float64() - 1
	}
	return time.Duration(draw * float64(p.model.Jitter))
}

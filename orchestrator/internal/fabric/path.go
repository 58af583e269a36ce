package fabric

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/lossybench/lossybench/internal/link"
	"github.com/lossybench/lossybench/internal/seed"
	"github.com/lossybench/lossybench/reports"
)

const (
	// A default queue holds a round trip's worth, but no less than either of these.
	minQueueTime    = 10 * time.Millisecond
	minQueuePackets = 64
	// minHoldBack is the least that a reordered packet falls behind.
	minHoldBack = time.Millisecond
)

// paths holds the directed links that have been used, made as they are needed.
type paths struct {
	network link.Network
	seed    uint64
	// generation counts resets, which each path catches up with when next used.
	generation int
	// from[a][b] leads from node a to b.
	from [][]*path
	// uplinks limit what each node sends.
	uplinks []bottleneck
}

func newPaths(nodes int) paths {
	return paths{from: make([][]*path, nodes+1), uplinks: make([]bottleneck, nodes+1)}
}

func (ps *paths) reset(network link.Network, seed uint64) {
	ps.network, ps.seed = network, seed
	ps.generation++
	uplink := link.Model{Rate: network.NodeRate, Queue: network.Queue}
	if uplink.Rate > 0 {
		uplink.Delay = network.Worst(len(ps.from) - 1).Delay
	}
	for i := range ps.uplinks {
		ps.uplinks[i].configure(uplink, network.PacketSize())
	}
}

func (ps *paths) between(from, to int) *path {
	if ps.from[from] == nil {
		ps.from[from] = make([]*path, len(ps.from))
	}
	p := ps.from[from][to]
	if p == nil {
		p = &path{to: to, uplink: &ps.uplinks[from]}
		p.random = *rand.New(&p.source)
		ps.from[from][to] = p
	}
	if p.generation != ps.generation {
		p.generation, p.cut = ps.generation, false
		p.source.Seed(seed.Derive(ps.seed, "link", from, to), ps.seed)
		p.setModel(ps.network.Between(from, to), ps.network.PacketSize())
	}
	return p
}

func (ps *paths) isCut(p *path) bool { return p.cut && p.generation == ps.generation }

// A path is the state of one directed link.
type path struct {
	to, generation int
	cut            bool
	model          link.Model
	source         rand.PCG
	random         rand.Rand
	// lossChance is that of the next packet, which in bursts depends on the last.
	lossChance float64
	uplink     *bottleneck
	limit      bottleneck
	// lastDue keeps packets in order when their delays differ.
	lastDue time.Duration
}

func (p *path) setModel(m link.Model, mtu int) {
	p.model, p.lossChance = m, m.Loss
	p.limit.configure(m, mtu)
}

// A fate is what becomes of a wire packet: 0, 1 or 2 copies arrive.
type fate struct {
	copies int
	due    time.Duration
}

// decide takes a packet through the model. It draws everything first, so that
// the k'th packet's draws do not depend on the timing of earlier ones.
func (p *path) decide(now time.Duration, size int, counts *reports.Packets) fate {
	lost, duplicated, heldBack := p.lose(), p.chance(p.model.Duplicate), p.chance(p.model.Reorder)
	delay := max(p.model.Delay+p.jitter(), 0)
	if lost {
		counts.Lost++
		return fate{}
	}
	sent, fits := p.uplink.pass(now, size)
	if fits {
		sent, fits = p.limit.pass(sent, size)
	}
	if !fits {
		counts.QueueDrops++
		return fate{}
	}
	result := fate{copies: 1, due: max(sent+delay, p.lastDue)}
	p.lastDue = result.due
	if heldBack {
		result.due += max(p.model.Delay/2, minHoldBack)
	}
	if duplicated {
		counts.Duplicated++
		result.copies++
	}
	return result
}

func (p *path) chance(share float64) bool { return share > 0 && p.random.Float64() < share }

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

// A bottleneck sends one packet after another at a fixed rate, behind a
// drop-tail queue. Its times are nanoseconds, with fractions so that rounding
// does not add up.
type bottleneck struct {
	// perByte is 0 if there is no limit.
	perByte    float64
	queueBytes float64
	idleAt     float64
}

func (b *bottleneck) configure(m link.Model, mtu int) {
	b.perByte, b.queueBytes = 0, float64(m.Queue)
	if m.Rate == 0 {
		return
	}
	b.perByte = 8 * float64(time.Second) / float64(m.Rate)
	if m.Queue == 0 {
		b.queueBytes = max(float64(max(2*m.Delay, minQueueTime))/b.perByte, float64(minQueuePackets*mtu))
	}
}

// pass returns when a packet's last bit has been sent, if the queue has room for it.
func (b *bottleneck) pass(arrival time.Duration, size int) (sent time.Duration, fits bool) {
	if b.perByte == 0 {
		return arrival, true
	}
	start := max(b.idleAt, float64(arrival))
	if (start-float64(arrival))/b.perByte+float64(size) > b.queueBytes {
		return 0, false
	}
	b.idleAt = start + float64(size)*b.perByte
	return time.Duration(b.idleAt), true
}

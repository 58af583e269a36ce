package fabric

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

// Bounds on what is measured, since a mesh has n² links and each trial is one line of a file.
const (
	maxMeasuredMesh  = 32
	maxReportedEdges = 64
	maxDetailedEdges = 4
	maxSamples       = 400
	firstSampleStep  = time.Millisecond
)

// A meter measures one hop, from the start of the generation.
type meter struct {
	hop *hop
	// These count only the nodes' packets.
	packets, bytes, drops, marks int64
	// used is the bytes that passed the rate limit.
	used int64

	// The rest is zero until a packet meets a rate limit.
	delays *histogram
	// samples[i] is of the time (i+1)*step. When they run out of room, the step doubles.
	samples    []sample
	step       time.Duration
	nextSample time.Duration
}

type sample struct{ waiting, used int64 }

func (h *hop) startMeter() {
	h.meter = &meter{hop: h}
	h.meters = append(h.meters, h.meter)
}

func (h *hop) countCarried(p *packet) {
	if h.meter == nil {
		h.startMeter()
	}
	size := p.size()
	if p.count > 1 {
		size += (int(p.count) - 1) * p.frame.batch().headers
	}
	h.meter.packets += int64(p.count)
	h.meter.bytes += int64(size)
}

// measure must precede each change to a hop's queue.
func (h *hop) measure(now time.Duration) {
	if h.unmeasured {
		h.missedQueue = true
		return
	}
	if h.meter == nil {
		h.startMeter()
	}
	m := h.meter
	if m.delays == nil {
		m.delays, m.samples = new(histogram), make([]sample, 0, maxSamples)
		m.step, m.nextSample = firstSampleStep, h.resetAt+firstSampleStep
	}
	for m.nextSample < now {
		m.takeSample()
	}
}

func (m *meter) takeSample() {
	m.samples = append(m.samples, sample{int64(m.hop.waitingBytes), m.used})
	if len(m.samples) == maxSamples {
		for i := range maxSamples / 2 {
			m.samples[i] = m.samples[2*i+1]
		}
		m.samples, m.step = m.samples[:maxSamples/2], 2*m.step
	}
	m.nextSample += m.step
}

// addCapacity must precede each change to the hop's rate.
func (b *bottleneck) addCapacity(now time.Duration) {
	if now > b.capacityTo {
		b.capacity += b.capacityBetween(b.capacityTo, now)
		b.capacityTo = now
	}
}

// Edges returns what the graph's edges and the rate limits have carried since the last
// [Fabric.Impair], the fullest first. It is nil for a large mesh with rate limits on its links.
func (f *Fabric) Edges() []reports.Edge {
	f.mu.Lock()
	defer f.mu.Unlock()
	var now time.Duration
	f.changeRates(func(at time.Duration) { now = at })
	if f.paths.missedQueue {
		return nil
	}
	meters := slices.DeleteFunc(slices.Clone(f.paths.meters), func(m *meter) bool { return m.packets+m.drops == 0 })
	for _, m := range meters {
		m.hop.addCapacity(now)
	}
	slices.SortStableFunc(meters, func(a, b *meter) int {
		return cmp.Or(cmp.Compare(b.utilisation(), a.utilisation()), cmp.Compare(b.bytes, a.bytes))
	})
	var edges []reports.Edge
	for i, m := range meters[:min(len(meters), maxReportedEdges)] {
		edges = append(edges, m.report(i < maxDetailedEdges, now))
	}
	return edges
}

// utilisation is capped, since a packet that was begun before the span counts in full.
func (m *meter) utilisation() float64 {
	if m.hop.capacity == 0 {
		return 0
	}
	return min(float64(m.used)/m.hop.capacity, 1)
}

func (m *meter) report(detailed bool, now time.Duration) reports.Edge {
	h := m.hop
	edge := reports.Edge{From: h.from, To: h.to, AQM: h.aqm, Packets: m.packets, Bytes: m.bytes, Drops: m.drops, Marks: m.marks}
	if m.delays == nil {
		return edge
	}
	h.measure(now)
	if now > h.resetAt {
		edge.Rate = int64(math.Round(8 * h.capacity / (now - h.resetAt).Seconds()))
	}
	edge.Utilisation = m.utilisation()
	edge.DelayMedian, edge.DelayP99, edge.DelayMax = m.delays.quantile(0.5), m.delays.quantile(0.99), m.delays.longest
	if detailed {
		edge.Delays, edge.Step = m.delays.report(), m.step
		for _, s := range m.samples {
			edge.Queue, edge.Sent = append(edge.Queue, s.waiting), append(edge.Sent, s.used)
		}
	}
	return edge
}

// A histogram counts whole microseconds, up to an hour, to within 1%.
type histogram struct {
	counts  [(32 - bucketBits + 1) << bucketBits]uint32
	total   int64
	longest time.Duration
}

// bucketBits is how many bits after a value's highest choose its bucket.
const bucketBits = 6

func (h *histogram) add(d time.Duration) {
	micros := uint32(min(max(d.Microseconds(), 0), math.MaxUint32))
	shift := max(bits.Len32(micros)-bucketBits-1, 0)
	h.counts[shift<<bucketBits+int(micros>>shift)]++
	h.total++
	h.longest = max(h.longest, d)
}

// middle is the value that a bucket stands for.
func (h *histogram) middle(bucket int) time.Duration {
	shift := max(bucket>>bucketBits-1, 0)
	micros := (bucket-shift<<bucketBits)<<shift + 1<<shift/2
	return min(time.Duration(micros)*time.Microsecond, h.longest)
}

func (h *histogram) quantile(share float64) time.Duration {
	var seen int64
	for bucket, count := range h.counts {
		seen += int64(count)
		if float64(seen) >= share*float64(h.total) {
			return h.middle(bucket)
		}
	}
	return 0
}

func (h *histogram) report() (all reports.Histogram) {
	for bucket, count := range h.counts {
		if count > 0 {
			all.Values, all.Counts = append(all.Values, h.middle(bucket)), append(all.Counts, int64(count))
		}
	}
	return all
}

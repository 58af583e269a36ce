package fabric

import (
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/lossybench/lossybench/internal/network/link"
)

const ms = time.Millisecond

func impaired(n link.Network, seed uint64) *paths {
	ps := newPaths(3)
	ps.reset(n, seed, 0)
	return &ps
}

// An outcome is when the copies of a packet arrive.
type outcome struct {
	copies int
	due    time.Duration
}

// offer sends packets a fixed time apart, in virtual time, with no rate limit.
func offer(path *path, count int, apart time.Duration) (outcomes []outcome) {
	p := &path.direct
	for i := range count {
		f := p.draw()
		outcomes = append(outcomes, outcome{f.copies, p.arrival(time.Duration(i)*apart, f)})
	}
	return outcomes
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %g, want %g ± %g", what, got, want, tolerance)
	}
}

func TestJitterHasItsShape(t *testing.T) {
	// The 1st, 50th and 99th percentiles, in units of the jitter.
	for shape, want := range map[link.Shape][3]float64{
		"":          {-0.98, 0, 0.98},
		link.Normal: {-2.326, 0, 2.326},
		link.Pareto: {-0.573, -0.277, 3.628},
	} {
		p := impaired(link.Network{Model: link.Model{Delay: 10 * ms, Jitter: ms, JitterShape: shape}}, 1).between(1, 2)
		fates := offer(p, 50_000, time.Second)
		offsets := make([]float64, len(fates))
		for i, f := range fates {
			offsets[i] = float64(f.due-time.Duration(i)*time.Second-10*ms) / float64(ms)
		}
		slices.Sort(offsets)
		near(t, string(shape)+" mean", stat.Mean(offsets, nil), 0, 0.02)
		for i, share := range []float64{0.01, 0.5, 0.99} {
			near(t, string(shape)+" percentile", stat.Quantile(share, stat.Empirical, offsets, nil), want[i], 0.02+0.08*math.Abs(want[i]))
		}
	}
}

func TestOnlyTheReorderedShareIsOvertaken(t *testing.T) {
	for _, share := range []float64{0, 0.05} {
		p := impaired(link.Network{Model: link.Model{Delay: 10 * ms, Jitter: ms, Reorder: share}}, 1).between(1, 2)
		fates := offer(p, 20_000, 100*time.Microsecond)
		overtaken, earliestLater := 0.0, never
		for _, f := range slices.Backward(fates) {
			if f.due > earliestLater {
				overtaken++
			}
			earliestLater = min(earliestLater, f.due)
		}
		near(t, "the share overtaken", overtaken/20_000, share, share/8)
	}
}

func TestEachLinkHasItsOwnSeededStream(t *testing.T) {
	n := link.Network{Model: link.Model{Loss: 0.3, Duplicate: 0.3}}
	draw := func(ps *paths, from, to int) []outcome {
		return offer(ps.between(from, to), 200, 0)
	}
	ps := impaired(n, 1)
	first := draw(ps, 1, 2)
	ps.reset(n, 1, 0)
	if slices.Equal(draw(ps, 2, 1), first) || slices.Equal(draw(impaired(n, 2), 1, 2), first) {
		t.Error("another link or seed draws the same")
	}
	if !slices.Equal(draw(ps, 1, 2), first) {
		t.Error("after a reset and traffic elsewhere, the same seed draws otherwise")
	}
}

func TestScheduleIsAStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s schedule
		var want []packet
		for i, due := range rapid.SliceOf(rapid.IntRange(-3, 9)).Draw(t, "pushes, or pops if negative") {
			if due >= 0 {
				want = append(want, packet{due: time.Duration(due), count: int32(i)})
				s.push(want[len(want)-1])
				slices.SortStableFunc(want, func(a, b packet) int { return int(a.due - b.due) })
			} else if len(want) > 0 {
				if got := s.Pop(); got.count != want[0].count {
					t.Fatalf("popped %+v, want %+v", got, want[0])
				}
				want = want[1:]
			}
		}
	})
}

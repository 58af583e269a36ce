package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

const defaultTrials = 20

// A pool is so many trials of a cell that its own figures are the truth. Runs are drawn from it.
type pool struct {
	*summary.Cell
	random *rand.Rand
	rounds int
}

func newPool(c *summary.Cell, rounds int) pool {
	return pool{c, rand.New(rand.NewPCG(1, math.Float64bits(c.Link.Loss))), rounds}
}

func (p pool) String() string {
	return fmt.Sprintf("%s %s %g%%", p.Workload, p.Transport, 100*p.Link.Loss)
}

func (p pool) trials(n int) []reports.Trial {
	trials := make([]reports.Trial, n)
	for i := range trials {
		trials[i] = *p.Trials[p.random.IntN(len(p.Trials))]
		trials[i].Number = i
	}
	return trials
}

func (p pool) draw(n int) *summary.Cell { return summary.NewCell(p.Cell.Cell, p.trials(n)) }

func (p pool) metrics() []summary.Metric {
	metrics := []summary.Metric{summary.Latency, summary.Mean, summary.Percentile(90), summary.P99}
	if p.Loads > 0 {
		metrics = append(metrics, summary.Throughput)
	}
	return metrics
}

// An interval has NaN ends if it is withheld, and then says how many trials it needs.
type interval struct {
	low, high float64
	needed    int
}

// checkCoverage tries the default number of trials, and then the number that a withheld interval asked for.
func (p pool) checkCoverage(t *testing.T, name string, truth float64, estimate func(trials int) interval) {
	t.Helper()
	const bucket = 0.001 // Histograms round by this much.
	for trials := defaultTrials; trials > 0; {
		var printed, covered float64
		needed := 0
		for range p.rounds {
			i := estimate(trials)
			needed = max(needed, i.needed)
			if !math.IsNaN(i.low) {
				printed++
			}
			if i.low <= truth*(1+bucket) && truth*(1-bucket) <= i.high {
				covered++
			}
		}
		line := fmt.Sprintf("%s, %s, %d trials: printed %.1f%%", p, name, trials, 100*printed/float64(p.rounds))
		if printed > 0 {
			line += fmt.Sprintf(", covers %.1f%%", 100*covered/printed)
		}
		t.Log(line)
		mostlyPrinted := printed >= 0.95*float64(p.rounds)
		if covered < 0.9*printed || !mostlyPrinted && (trials > defaultTrials || needed <= trials) {
			t.Error(line)
		}
		if mostlyPrinted || trials > defaultTrials {
			return
		}
		trials = needed
	}
}

func (p pool) checkIntervals(t *testing.T) {
	t.Helper()
	for _, m := range p.metrics() {
		p.checkCoverage(t, m.String(), p.Value(m), func(trials int) interval {
			e := p.draw(trials).Estimate(m)
			return interval{e.Low, e.High, e.Needed}
		})
	}
}

func (p pool) checkRatios(t *testing.T, other pool, metrics ...summary.Metric) {
	t.Helper()
	for _, m := range metrics {
		truth := other.Value(m) / p.Value(m)
		if m.IsMedian() {
			truth = rankContrast{p.Sample(m), other.Sample(m)}.ratio()
		}
		p.checkCoverage(t, fmt.Sprintf("ratio of %s's %s", other, m), truth, func(trials int) interval {
			f := ofCells("", m, baseName, p.draw(trials), headName, other.draw(trials))
			return interval{f.Low, f.High, f.needed}
		})
	}
}

// checkGate compares runs that share no seeds, which is the harder case.
func (p pool) checkGate(t *testing.T) {
	t.Helper()
	for _, threshold := range []float64{0, 0.1} {
		var failures, inconclusive float64
		for range p.rounds {
			g := must(Runs(fixture.Run(p.trials(defaultTrials)), fixture.Run(p.trials(defaultTrials)), Options{})).FailAbove(threshold)
			if len(g.Failures) > 0 {
				failures++
			} else if len(g.Unjudged) > 0 {
				inconclusive++
			}
		}
		rounds := float64(p.rounds)
		line := fmt.Sprintf("%s, unchanged, gate at %g%%: fails %.1f%%, inconclusive %.1f%%", p, 100*threshold, 100*failures/rounds, 100*inconclusive/rounds)
		t.Log(line)
		if failures > 0.05*rounds {
			t.Error(line)
		}
	}
}

// Ring's election on five nodes takes nine hops, and echo has 400 round trips.
const (
	ringHops   = 9
	echoRounds = 400
	linkDelay  = 20 * time.Millisecond
	// firstStall is TCP's least timeout and one round trip.
	firstStall = 200*time.Millisecond + 2*linkDelay
)

// hop is the time that a message takes if each loss doubles the wait.
func hop(random *rand.Rand, loss float64) time.Duration {
	took := linkDelay
	for wait := firstStall; random.Float64() < loss; wait *= 2 {
		took += wait
	}
	return took
}

// modelPool makes up trials of Ring or echo.
func modelPool(workload string, loss float64, size, rounds int) pool {
	c, random := fixture.Cell(workload, 5, "tcp"), rand.New(rand.NewPCG(2, 2))
	c.Network, c.Link.Delay, c.Link.Loss = "virtual", linkDelay, loss
	trials := make([]reports.Trial, size)
	for i := range trials {
		if workload == "echo" {
			counts := map[time.Duration]int64{}
			for range echoRounds {
				counts[hop(random, loss)+hop(random, loss)]++
			}
			trials[i] = fixture.Load(c, i, counts, 0)
			trials[i].Packets.Sent = 2 * echoRounds
			continue
		}
		trials[i] = fixture.Elections(c, 0)[0]
		for ; trials[i].Hops < ringHops; trials[i].Hops++ {
			*trials[i].Latency += hop(random, loss)
		}
	}
	return newPool(summary.NewCell(c, trials), rounds)
}

func TestIntervalsCoverAndTheGateHoldsUnderLoss(t *testing.T) {
	losses := []float64{0.001, 0.005, 0.01, 0.03}
	if testing.Short() {
		losses = []float64{0.03}
	}
	for workload, size := range map[string]int{"ring": 4000, "echo": 1000} {
		for _, loss := range losses {
			p := modelPool(workload, loss, size, 100)
			p.checkIntervals(t)
			if loss == 0.005 {
				p.checkRatios(t, p, summary.Mean, summary.P99)
			}
			p.rounds = 20
			p.checkGate(t)
		}
	}
}

// TestSoakCoverage is the same check on real trials. make soak-intervals runs them, into a folder for each transport and workload.
func TestSoakCoverage(t *testing.T) {
	root := os.Getenv("LOSSYBENCH_POOLS")
	if root == "" {
		t.Skip("make soak-intervals runs this test")
	}
	const rounds = 500
	for _, workload := range []string{"ring", "echo"} {
		cells := func(transport string) []*summary.Cell {
			return summary.Of(must(reports.LoadRun(filepath.Join(root, workload+"-"+transport)))).Cells
		}
		quicCells := cells("quic")
		for i, c := range cells("tcp") {
			tcp, quic := newPool(c, rounds), newPool(quicCells[i], rounds)
			if workload == "ring" {
				tcp.checkRingAgainstTheory(t)
			}
			for _, p := range []pool{tcp, quic} {
				t.Run("intervals", p.checkIntervals)
				t.Run("gate", p.checkGate)
			}
			t.Run("ratios-"+workload, func(t *testing.T) { tcp.checkRatios(t, quic, tcp.metrics()...) })
		}
	}
}

// checkRingAgainstTheory expects a hop to wait 2^k stalls with the chance loss^(k+1).
func (p pool) checkRingAgainstTheory(t *testing.T) {
	t.Helper()
	loss, e := p.Link.Loss, p.Estimate(summary.Mean)
	theory := ringHops * (linkDelay.Seconds() + firstStall.Seconds()*loss/(1-2*loss))
	line := fmt.Sprintf("%s: the mean of %d trials is %.1f ms, and theory gives %.1f ms", p, e.Trials, 1000*e.Value, 1000*theory)
	t.Log(line)
	if math.Abs(e.Value-theory) > 3*e.RelativeError*e.Value {
		t.Error(line)
	}
}

package compare

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

// busy marks the first few trials as host-bound.
func busy(trials []reports.Trial, count int) []reports.Trial {
	for i := range count {
		trials[i].HostBound = new(true)
	}
	return trials
}

func TestGateIsInconclusive(t *testing.T) {
	c, never := fixture.Cell("ring", 5, "tcp"), math.Inf(1)
	steady := func(ms float64) []reports.Trial { return fixture.Elections(c, slices.Repeat([]float64{ms}, 20)...) }
	stalled := func(ms float64) []reports.Trial { return fixture.Elections(c, 10, 10, 10, 10, 10, ms) }
	twoTimeouts := fixture.Elections(c, 10, 10, 10, 10, never, never)
	broken := busy(around(c, 50), 6)
	broken[0].Status = reports.StatusViolation
	for _, test := range []struct {
		name, metric string
		base, head   []reports.Trial
		want         string
	}{
		{"a stall on each side", "mean", stalled(1000), stalled(9000), "Not judged: ring nodes=5: head has 8.619 times the mean latency of base, which may be chance"},
		{"timeouts on each side", "latency", twoTimeouts, twoTimeouts, "is unbounded"},
		{"only timeouts", "latency", steady(never), steady(never), "neither side finished"},
		{"a busy head", "latency", around(c, 50), busy(around(c, 90), 6), "Not judged: ring nodes=5: head had host-bound"},
		{"a busy head that times out", "latency", around(c, 50), busy(steady(never), 20), "Not judged: ring nodes=5: head failed 20 of 20"},
		{"a busy head that is wrong", "latency", around(c, 50), broken, "FAILED: ring nodes=5 is newly failing"},
		{"a busy base that may hide a loss", "latency", busy(around(c, 90), 6), around(c, 90), "Not judged: ring nodes=5: base had host-bound"},
		{"slower than a busy base", "latency", busy(around(c, 50), 6), around(c, 90), "FAILED: ring nodes=5 is worse"},
		{"one busy trial beside a median", "latency", steady(50), busy(steady(90), 1), "FAILED: ring nodes=5 is worse"},
		{"one busy trial in a mean", "mean", steady(50), busy(steady(90), 1), "FAILED: ring nodes=5 is worse"},
		{"three busy trials in a mean", "mean", steady(50), busy(steady(90), 3), "head had host-bound"},
		{"a count on a busy host", "messages", around(c, 50), busy(around(c, 90), 6), "passed"},
		{"too few for a tail", "p99", steady(50), steady(50), "needs at least 368 measured trials"},
		{"a timeout in each mean", "mean", stalled(never), stalled(never), "needs at least 6 measured trials"},
	} {
		g := must(Runs(fixture.Run(test.base), fixture.Run(test.head), Options{Metric: test.metric})).FailAbove(0.1)
		if lines := g.lines(); len(lines) > 2 || !strings.Contains(lines[len(lines)-1], test.want) {
			t.Errorf("%s: %q", test.name, lines)
		}
	}
}

func TestGateReadsHostBoundBenchmarks(t *testing.T) {
	base := saveText(t, strings.Repeat("BenchmarkRing 10 100 ns/op\n", 6))
	for _, unit := range []string{"host-bound", "host-bound/op"} {
		head := saveText(t, strings.Repeat("BenchmarkRing 10 200 ns/op 1 "+unit+"\n", 6))
		if g := must(Files(base, head, Options{})).FailAbove(0.1); len(g.Failures) != 0 || len(g.Unjudged) != 1 {
			t.Errorf("%s: %+v", unit, g)
		}
	}
}

func TestTrialsForAGateOfManyCells(t *testing.T) {
	// Two samples of n lie wholly apart in 2 of C(2n, n) orders: 924, 3432, 12870.
	for cells, want := range map[float64]int{1: 6, 23: 6, 24: 7, 85: 7, 86: 8, 321: 8, 322: 9} {
		if got := trialsForRanks(1 - 0.05/cells); got != want {
			t.Errorf("%v cells need %d trials, want %d", cells, got, want)
		}
	}
}

func TestCaveatsOfTheStacks(t *testing.T) {
	for _, test := range []struct {
		network string
		mtu     int
		loss    float64
		window  int
		want    []string
	}{
		{"kernel", 1500, 0.01, 0, nil},
		{"kernel", 9000, 0.01, 0, []string{"the packet sizes differ, and loss is drawn for each packet: tcp sends up to 9000 bytes and quic up to 1480"}},
		{"userspace", 1500, 0, 0, nil},
		{"userspace", 1500, 0.01, 10, nil},
		{"userspace", 1500, 0.01, 0, []string{"tcp recovered from loss with gVisor's TCP"}},
	} {
		side := func(transport string, packetSize int) []reports.Trial {
			c := fixture.Cell("stream", 2, transport)
			c.Network, c.Link.MTU, c.Link.Loss = test.network, test.mtu, test.loss
			trials := around(c, 10)
			for i := range trials {
				trials[i].Packets.Lost, trials[i].Transports = 0, &reports.TransportSettings{PacketSize: packetSize, TCPInitialWindow: test.window}
				trials[i].Retransmits = int64(100 * test.loss)
			}
			return trials
		}
		f := must(Within(fixture.Run(side("tcp", test.mtu), side("quic", 1480)), Options{})).Findings[0]
		if !slices.EqualFunc(f.Caveats, test.want, strings.HasPrefix) {
			t.Errorf("%+v: %q", test, f.Caveats)
		}
	}
}

func TestAnEditedFileWithdrawsTheVerdictOfItsCells(t *testing.T) {
	for _, test := range []struct {
		link  link.Record
		fault string
		want  Verdict
	}{
		{link: link.Record{Model: link.Model{RateTrace: "LTE.trace"}}, want: NotJudged},
		{link: link.Record{Overrides: "2->all rate-trace=LTE.trace; 3->all delay=1ms"}, want: NotJudged},
		{fault: "1s link all rate-trace=lte.trace for 1s", want: NotJudged},
		{link: link.Record{Overrides: "2->all rate-trace=LTE.trace2"}, want: Worse},
	} {
		c := fixture.Cell("stream", 2, "tcp")
		c.Link, c.Schedule = test.link, []string{test.fault}
		base, head := fixture.Run(around(c, 50)), fixture.Run(around(c, 90))
		base.Manifests[0].Scenario = json.RawMessage(`{"files":{"LTE.trace":"1"}}`)
		head.Manifests[0].Scenario = json.RawMessage(`{"files":{"LTE.trace":"2"}}`)
		if got := must(Runs(base, head, Options{})).Findings[0].Verdict; got != test.want {
			t.Errorf("%+v: the verdict is %q", test, got)
		}
	}
}

func TestTrialsWithoutTheMetricAreACaveat(t *testing.T) {
	c := fixture.Cell("store", 3, "none")
	base, head := fixture.WithFigure(around(c, 50), "takeover", 1, 2, 3, 4, 5, 6), fixture.WithFigure(around(c, 50), "takeover", 1, 2, 3)
	f := must(Runs(fixture.Run(base), fixture.Run(head), Options{Metric: "takeover"})).Findings[0]
	if !slices.Contains(f.Caveats, "head had trials that ended ok without this metric, which are left out") {
		t.Errorf("the caveats are %q", f.Caveats)
	}
}

package summary

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

func TestLayoutTellsAxesFromWhatFollowsThem(t *testing.T) {
	var cells [][]reports.Trial
	for _, transport := range []string{"tcp", "quic"} {
		for _, link := range []link.Record{{Name: "lan"}, {Name: "wan", Model: link.Model{Delay: 40 * time.Millisecond, Loss: 0.007}}} {
			for i, workload := range []string{"ring", "bully"} {
				c := fixture.With(fixture.Cell(workload, 5, transport), "timeout", fmt.Sprintf("%ds", i+1))
				c.Link = link
				cells = append(cells, fixture.Elections(c, 1))
			}
		}
	}
	s := Of(fixture.Run(cells...))
	if want := []string{"workload", "link", "transport"}; !slices.Equal(s.Axes, want) {
		t.Errorf("axes are %q", s.Axes)
	}
	want := "[nodes=5 network=kernel link lan: delay=0s loss=0% link wan: delay=40ms loss=0.7% ring: timeout=1s bully: timeout=2s " +
		"transports: tcp-congestion=reno quic-streams=single]"
	if got := fmt.Sprint(s.Common); got != want {
		t.Errorf("common settings are %s", got)
	}
	if got := s.Name(s.Cells[0]) + ", " + s.Name(s.Cells[1]); got != "ring link=lan tcp, ring link=lan quic" {
		t.Errorf("the first cells are %s", got)
	}
}

func TestParameterNamedLikeALinkSettingStaysApart(t *testing.T) {
	c := fixture.Cell("ring", 5, "tcp")
	if axes := NewLayout([]reports.Cell{fixture.With(c, "delay", "1s"), fixture.With(c, "delay", "2s")}).Axes; !slices.Equal(axes, []string{"set.delay"}) {
		t.Errorf("axes are %q", axes)
	}
}

func TestGrowth(t *testing.T) {
	var cells [][]reports.Trial
	for _, n := range []int{60, 15, 30, 1} {
		stuck := float64(n)
		if n == 60 {
			stuck = never()
		}
		cells = append(cells,
			fixture.Elections(fixture.Cell("bully", n, "tcp"), float64(3*n*n)),
			fixture.Elections(fixture.Cell("ring", n, "tcp"), stuck))
	}
	fits := Of(fixture.Run(cells...)).Growth(Latency)
	if len(fits) != 1 || fits[0].Label != "bully" || math.Abs(fits[0].Exponent-2)+math.Abs(fits[0].Factor-0.003)+fits[0].High-fits[0].Low > 1e-9 {
		t.Errorf("fits are %+v", fits)
	}
}

func TestGrowthIntervalAgreesWithR(t *testing.T) {
	var cells [][]reports.Trial
	for i, ms := range []float64{11, 19, 45, 78} {
		cells = append(cells, fixture.Elections(fixture.Cell("ring", 5<<i, "tcp"), ms))
	}
	// confint(lm(log(c(11, 19, 45, 78)) ~ log(c(5, 10, 20, 40))))
	fit := Of(fixture.Run(cells...)).Growth(Latency)[0]
	if got := fmt.Sprintf("%.4f %.4f", fit.Low, fit.High); got != "0.6966 1.2478" {
		t.Errorf("the exponent's interval is %s", got)
	}
}

func TestFormat(t *testing.T) {
	got := []string{Seconds.Format(0.0132), Seconds.Format(0.99996), Seconds.Format(4.2e-5), Seconds.Format(1234),
		Count.Format(3599), Count.Format(10.5), PerSecond.Format(1_254_000), Seconds.Format(math.NaN()), Seconds.Format(never())}
	if want := []string{"13.2ms", "1.00s", "42.0µs", "1234s", "3599", "10.5", "1.25M", "-", "never"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

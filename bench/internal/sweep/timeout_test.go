package sweep_test

import (
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/sweep"
	"github.com/lossybench/lossybench/node/bare"
)

func prepareBare(t *testing.T, flags string) *sweep.Sweep {
	t.Helper()
	var draft scenario.Draft
	for flag := range strings.SplitSeq("nodes=2;network=userspace;trials=1;"+flags, ";") {
		name, text, _ := strings.Cut(flag, "=")
		if flag != "nodes=2" || !strings.Contains(flags, "nodes=") {
			draft.Flag(name, text)
		}
	}
	s, err := sweep.Prepare(&draft, bare.Workloads())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTimeoutAndEstimateAllowForSlowLinks(t *testing.T) {
	// Each time is the payload's bits over the rate, or the round trips times the delay.
	for flags, seconds := range map[string]float64{
		"workload=stream;rate=1mbit":                               8 * 8.39,
		"workload=stream;node-rate=1mbit;nodes=5":                  4 * 8 * 8.39,
		"workload=stream;node-rate-in=1mbit;nodes=5":               8 * 8.39,
		"workload=stream;rate-trace=../../examples/cellular.trace": 8 * 8.39 / 6,
		"workload=echo;set=size=100kB;node-rate-in=1mbit;nodes=9":  100 * 8 * 0.8,
		"workload=stream;fault=0s link 1-2 rate=1mbit":             8 * 8.39,
		"workload=stream;fault=0s link 1-2 rate=1kbit for 9s":      9,
		"workload=echo;set=size=100kB;rate=1mbit":                  100 * 2 * 0.8,
		"workload=echo;delay=500ms":                                100,
	} {
		s := prepareBare(t, flags)
		forecast, err := s.Estimate(t.Context())
		estimate := forecast.Length
		if ratio := estimate.Seconds() / seconds; err != nil || ratio < 1 || ratio > 1.2 {
			t.Errorf("%s: the estimate is %s (%v) for %.0f s of work", flags, estimate, err, seconds)
		}
		if s.Timeout.Seconds() < 2*seconds {
			t.Errorf("%s: the timeout is %s for %.0f s of work", flags, s.Timeout, seconds)
		}
	}
}

func TestDefaultTimeout(t *testing.T) {
	for flags, want := range map[string][2]time.Duration{
		"workload=stream": {30 * time.Second, 30 * time.Second},
		// Mathis's formula gives 0.63 Mbit/s, and so 106 s.
		"workload=stream;delay=50ms;loss=5%":                   {212 * time.Second, 15 * time.Minute},
		"workload=stream;fault=0s link all delay=50ms loss=5%": {212 * time.Second, 15 * time.Minute},
		"workload=stream;fault=0s link 1-2 rate=1kbit for 1s":  {31 * time.Second, 3 * time.Minute},
		"workload=stream;set=bytes=1000GB;rate=1kbit":          {scenario.MaxTimeout, scenario.MaxTimeout},
	} {
		if got := prepareBare(t, flags).Timeout; got < want[0] || got > want[1] {
			t.Errorf("%s: got %s, want from %s to %s", flags, got, want[0], want[1])
		}
	}
}

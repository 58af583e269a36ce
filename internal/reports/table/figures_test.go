package table

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

// groupTrials returns FTPS trials, of which the last few time out.
func groupTrials(finished, timeouts int) []reports.Trial {
	c := fixture.Cell("ftps", 5, "tcp")
	trials := fixture.Elections(c, slices.Repeat([]float64{math.Inf(1)}, finished+timeouts)...)
	for i := range finished {
		trials[i] = fixture.Load(c, i, map[time.Duration]int64{time.Millisecond: 200}, 0)
		trials[i].Groups = &reports.Groups{Announce: 7 * time.Millisecond, Join: 8 * time.Millisecond, ViewChanges: 2, ViewChange: time.Second}
		trials[i].DeliveryGap = new(time.Duration)
		trials[i].Extra = map[string]float64{"coverage": 1}
	}
	return trials
}

type estimateRead struct {
	Value  *float64
	Trials int
}

func readMetrics(t *testing.T, run *reports.Run) map[string]estimateRead {
	t.Helper()
	var report struct {
		Cells []struct{ Metrics map[string]estimateRead }
	}
	if err := json.Unmarshal([]byte(write(t, run, Options{Format: "json"})), &report); err != nil {
		t.Fatal(err)
	}
	return report.Cells[0].Metrics
}

func TestEveryFigureRanksTimeoutsOrCountsItsTrials(t *testing.T) {
	run := fixture.Run(groupTrials(2, 3))
	wantText(t, write(t, run, Options{}),
		"msgs/s bytes/s achieved/s pkts lost", "ftps 0 0 0 5",
		"ftps 7.00ms (2/5) 8.00ms (2/5) 0 (2/5) 2 (2/5) timeout timeout timeout timeout 3/5",
		"coverage 1 (2/5)")
	for key, e := range readMetrics(t, run) {
		if worst := e.Value == nil || *e.Value == 0; e.Trials != 2 && (e.Trials != 5 || !worst) {
			t.Errorf("%s rests on %d trials, and the timeouts did not decide it", key, e.Trials)
		}
	}
	if e := readMetrics(t, run)["extra_coverage"]; e.Trials != 2 || *e.Value != 1 {
		t.Errorf("coverage is %+v", e)
	}

	elections := fixture.Paused(fixture.Elections(fixture.Cell("bully", 5, "tcp"), 30, math.Inf(1), math.Inf(1)), time.Second)
	elections[0].Detection, elections[0].Reelection = new(20*time.Millisecond), new(10*time.Millisecond)
	wantText(t, write(t, fixture.Run(elections), Options{}), "bully timeout 20.0ms (1/3) timeout timeout 2/3")
}

func TestNoFigureExceedsTheMaximum(t *testing.T) {
	// The one bucket ends at 10.06 ms, and the slowest message took 10.04 ms.
	load := fixture.Load(fixture.Cell("ftps", 5, "tcp"), 0, map[time.Duration]int64{10060 * time.Microsecond: 3000}, 0)
	load.MaxLatency = new(10040 * time.Microsecond)
	run := fixture.Run([]reports.Trial{load})
	wantText(t, write(t, run, Options{}), "median mean p99 p99.9 max", "ftps 10.0ms 10.0ms 10.0ms 10.0ms 10.0ms")
	wantText(t, write(t, run, Options{Format: "benchfmt"}), "10040000 mean-ns 10040000 p99-ns")
}

func TestTheOutageLeads(t *testing.T) {
	run := fixture.Run(
		fixture.Paused(fixture.Elections(fixture.Cell("bully", 5, "tcp"), 5), 2*time.Second),
		fixture.Paused(fixture.Elections(fixture.Cell("ring", 5, "tcp"), 50), 600*time.Millisecond))
	first, rest, _ := strings.Cut(write(t, run, Options{}), "\nLatency\n")
	wantText(t, first, "Outage", "bully 2.00s 0/1 ring 600ms 0/1")
	wantText(t, rest, "Failover", "bully 5.00ms", "Compare protocols by their outage")
	wantText(t, write(t, run, Options{Format: "benchfmt"}), "5000000 failover-ns 2000000000 outage-ns")
}

func TestEachFaultHasItsOwnOutage(t *testing.T) {
	c := fixture.Cell("ring", 5, "tcp")
	c.Schedule = []string{"1s crash 4", "1s crash 5"}
	trials := fixture.Elections(c, 1, 1, math.Inf(1))
	for i := range 2 {
		trials[i].Faults = []reports.Fault{{Text: c.Schedule[0], Action: "crash", At: time.Second}, {Text: c.Schedule[1], Action: "crash", At: time.Second}}
		trials[i].Outages = []reports.Outage{
			{Action: "crash", At: time.Second, Length: time.Second, Unrecovered: true},
			{Action: "crash", At: time.Second, Length: 2 * time.Second}}
	}
	run := fixture.Run(trials)
	wantText(t, write(t, run, Options{Metric: "outage"}), "1s crash 4 1.00s 2/3 1/3 ring 1s crash 5 2.00s - 1/3 ring all faults 3.00s")
	wantText(t, write(t, run, Options{Format: "json"}), `"fault": "1s crash 5", "outage_ns": { "value": 2000000000, "trials": 3, "trials_needed": 6 }`)
	column := readCSV(t, run)
	if got := slices.Concat(column("outage_ns"), column("outage_2_ns"), column("outage_1_unrecovered")); strings.Join(got, ",") != "3000000000,3000000000,Inf,2000000000,2000000000,,true,true," {
		t.Errorf("got %q", got)
	}
	run.Trials[0].Outages[1].Unrecovered = true
	wantText(t, write(t, fixture.Run(run.Trials[:1]), Options{}), "1s crash 5 never 1/1")
}

func TestAGroupsMistakesAreShown(t *testing.T) {
	trials := groupTrials(3, 0)
	for i := range trials {
		trials[i].FalseSuspicions, trials[i].FalseEvictions, trials[i].Unpublished = new(2*i), new(i/2), 100
	}
	run := fixture.Run(trials)
	wantText(t, write(t, run, Options{}), "0/3 x1", "evicted a member", "false suspicions false evictions", "ftps 6 1", "unpublished", "1.00k 300")
	wantText(t, write(t, run, Options{Format: "json"}), `"evicting": 1, "unpublished": 300`)
	column := readCSV(t, run)
	if got := slices.Concat(column("false_suspicions"), column("false_evictions"), column("unpublished")); strings.Join(got, ",") != "0,2,4,0,0,1,100,100,100" {
		t.Errorf("got %q", got)
	}
}

func TestAnUnsettledRoundTripIsShown(t *testing.T) {
	trials := fixture.Elections(fixture.Cell("ring", 5, "quic"), 10, 85)
	trials[1].HostBound = new(true)
	trials[1].RoundTrip = &reports.RoundTripEstimate{Link: 10 * time.Millisecond, Smoothed: 25 * time.Millisecond, Variation: 8 * time.Millisecond}
	run := fixture.Run(trials)
	wantText(t, write(t, run, Options{}), "In trial 1 of ring it was 25.0ms ± 8.00ms, on a link of 10.0ms.")
	wantText(t, write(t, run, Options{Format: "json"}), `"rtt_smoothed_ns": { "value": 25000000, "trials": 1, "trials_needed": 6 }`)
	column := readCSV(t, run)
	if got := slices.Concat(column("rtt_smoothed_ns"), column("rtt_settled")); strings.Join(got, ",") != ",25000000,,false" {
		t.Errorf("got %q", got)
	}
}

func TestOperationsWithoutASizeHaveNoByteThroughput(t *testing.T) {
	for transport, want := range map[string]string{"tcp": "128000", "none": ""} {
		trial := fixture.Load(fixture.Cell("store", 3, transport), 0, map[time.Duration]int64{time.Millisecond: 200}, 0)
		trial.DeliveryGap = new(time.Second)
		if want == "" {
			trial.ByteThroughput = 0
		}
		run := fixture.Run([]reports.Trial{trial})
		if got := readCSV(t, run)("throughput_bytes")[0]; got != want {
			t.Errorf("%s: throughput_bytes is %q, want %q", transport, got, want)
		}
		text := write(t, run, Options{})
		wantText(t, text, "Operations of all clients")
		if strings.Contains(text, "for each receiver") || strings.Contains(text, "bytes/s") != (want != "") {
			t.Errorf("%s:\n%s", transport, text)
		}
	}
}

func TestOnlyTheFailoverOfProgramsCountsFromTheFault(t *testing.T) {
	trials := fixture.Paused(fixture.Elections(fixture.Cell("store", 3, "none"), 10), time.Second)
	trials[0].Election = nil
	run := fixture.Run(trials)
	wantText(t, write(t, run, Options{}), "Failover (medians)", "start when the last fault ends")
	run.Manifests[0].Scenario = json.RawMessage(`{"programs":{"store":{}}}`)
	if text := write(t, run, Options{}); !strings.Contains(text, "Failover (medians)") || strings.Contains(text, "last fault") {
		t.Error(text)
	}
}

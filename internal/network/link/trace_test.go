package link

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestTraceAsPeopleSaveIt(t *testing.T) {
	for _, text := range []string{"4\n8\n8\n14\n", "4\n8\n8\n14", "# LTE, 2026\n 4\n\n8\t\n\"8\",\n014;\n"} {
		if got, err := ParseTrace("t", text); err != nil || !slices.Equal(got.Slots, []int32{4, 8, 8, 14}) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"":                                  "is empty",
		"0\n0\n":                            "must be above zero",
		"4\n3\n":                            "line 2: 3 comes after 4",
		"4\n8.5\n":                          `line 2 is "8.5"`,
		"4\n-8\n":                           `line 2 is "-8"`,
		"0 4.2\n":                           "lasts no time",
		"0 4.2\n1 3.9 7\n":                  "line 2: it does not have two cells",
		"0 4.2\n2 1\n1 3\n":                 "line 3: its time is not after",
		"0 4.2\n1 -3\n":                     "not a number from 0 up",
		"0\t4,200\n1\t3\n":                  "decimals or thousands",
		"0;0,5\n1;1.200\n2;3\n":             "decimals or thousands",
		"time_ms,kbps\n0,4200\n1000,3900\n": "convert the columns",
		"n/a,4\n1,4\n2,5\n":                 `line 1: "n/a" is not a number`,
		"s,MB/s\n1,4\n2,5\n":                "convert the columns",
		"0 4200000\n100 1\n":                "more than the limit of 6 GB",
		"0 0\n10 5\n":                       "below the limit of 1kbit",
		"4\n1,000\n":                        `line 2 is "1,000"`,
		"4\n#REF!\n9\n":                     "line 2",
		"mbit\n4\n8\n":                      "line 1",
		"1700000000000\n":                   "from the start of the trace",
		"60000\n":                           "below the limit of 1kbit",
	} {
		_, err := ParseTrace("t", text)
		wantError(t, text, err, want)
	}
}

func TestEachRateOfATableHoldsUntilTheNextLine(t *testing.T) {
	for _, text := range []string{
		"0.0\t1.2\n2.0\t6.0\n3.0\t2.4\n5.0\t0\n7\t9\n",
		"seconds;Mbit/s\n0;1,2\n2;6\n3;2,4\n5;0\n7;9\n",
		"MBIT,Time\n1.2,0\n6,2\n2.4,3\n0,5\n1,7\n",
		"# a drive\n1700000000, 1.2\n1700000002, 6\n1700000003, 2.4\n1700000005, 0\n1700000007, 0",
	} {
		trace, err := ParseTrace("t", text)
		if err != nil {
			t.Fatal(err)
		}
		for at, megabits := range map[time.Duration]float64{1: 1.2, 2: 2.4, 3: 8.4, 5: 13.2, 7: 13.2, 8: 14.4} {
			if got := trace.BytesBefore(at*time.Second + 1); got != int64(math.Round(megabits*1e6/8)) {
				t.Errorf("%q: %d bytes pass in %d s, want %g Mbit", text, got, at, megabits)
			}
		}
		pause, _ := Network{Traces: map[string]*Trace{"t": trace}}.TraceWaits()
		if pause != 2010*ms {
			t.Errorf("%q: the longest pause is %v", text, pause)
		}
	}
}

func TestTraceRepeatsAfterItsLastSlot(t *testing.T) {
	trace := &Trace{Slots: []int32{0, 4, 4, 10}}
	// The last slot of one period and the first of the next share a millisecond.
	slots := []time.Duration{0, 4 * ms, 4 * ms, 10 * ms, 10 * ms, 14 * ms, 14 * ms, 20 * ms, 20 * ms, 24 * ms}
	for i, at := range slots {
		if first, last := trace.TimeFor(int64(i)*1500+1), trace.TimeFor(int64(i+1)*1500); first != at || last != at {
			t.Errorf("slot %d is from %v to %v, want %v", i, first, last, at)
		}
		if got, want := trace.BytesBefore(at), 1500*int64(slices.Index(slots, at)); got != want {
			t.Errorf("%d bytes pass before %v, want %d", got, at, want)
		}
	}
	if got := trace.BytesBefore(10*ms + 1); got != 5*1500 {
		t.Errorf("%d bytes pass in the first 10 ms", got)
	}
}

func TestTraceInANetwork(t *testing.T) {
	n := Network{Model: Model{RateTrace: "t"}, Traces: map[string]*Trace{"t": {Slots: []int32{1, 2, 3, 100}}}}
	if got := n.Worst(3).Rate; got != 4*1500*8*10 {
		t.Errorf("the worst rate is %d", got)
	}
	// The third slot is 72 ms ahead of an even spacing.
	if pause, lag := n.TraceWaits(); pause != 97*ms || lag != 72*ms {
		t.Errorf("the pause is %v and the lag %v", pause, lag)
	}
	n.Overrides = []Override{{From: []int{1}, OneWay: true, Settings: []Setting{{"rate", "1mbit"}}}}
	if err := n.Validate(3); err != nil || n.Between(1, 2) != (Model{Rate: 1e6}) || n.Between(2, 1) != n.Model {
		t.Errorf("the links are %+v and %+v, %v", n.Between(1, 2), n.Between(2, 1), err)
	}
	n.Overrides[0].Settings = append(n.Overrides[0].Settings, Setting{"rate-trace", "t"})
	wantError(t, "both on one link", n.Validate(3), "give only one")
	wantError(t, "an unread trace", Network{Model: n.Model}.Validate(3), "no trace called")
	n.Overrides, n.Rate = nil, 1e6
	wantError(t, "both on all links", n.Validate(3), "give only one")
}

func TestNetemGetsAnAnswer(t *testing.T) {
	for setting, want := range map[Setting]string{
		{"distribution", "normal"}: "jitter-shape", {"limit", "1000"}: "queue", {"corrupt", "1%"}: "to loss",
		{"delay", "100ms 10ms"}: "as jitter", {"loss", "gemodel 1% 25%"}: "as burst", {"reorder", "25% 50%"}: "correlation",
	} {
		wantError(t, setting.Key, new(Network).Set(setting.Key, setting.Value), want)
	}
}

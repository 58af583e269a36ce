package summary_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

var ownFigures = []reports.Metric{{Name: "availability"}, {Name: "ack_ns"}, {Name: "flush", Unit: "ms"}, {Name: "writes", Unit: "ops"}, {Name: "absent"}}

func TestConditions(t *testing.T) {
	cell := fixture.Cell("echo", 3, "tcp")
	load := fixture.Load(cell, 0, map[time.Duration]int64{10 * time.Millisecond: 197, 300 * time.Millisecond: 3}, 0)
	load.Throughput = 1100
	load.Extra = map[string]float64{"availability": 0.99, "ack_ns": 1.1e9, "flush": 1500, "writes": 7}
	timedOut := fixture.Elections(cell, math.Inf(1))[0]
	timedOut.Extra = load.Extra
	for text, want := range map[string]bool{
		"p99 < 300ms": false, "p99<=300ms": true, "P99 ≥ 0.3 s": true, "latency_ns = 10ms": true, "p95 > 10ms": false, "latency > 0": true,
		"availability >= 0.99": true, "availability > 0.99": false, "ack == 1.1s": true, "flush == 1.5s": true, "flush < 1501": true,
		"writes == 7 ops": true, "throughput == 1.1k/s": true, "throughput < 1100": false, "bytes/s == 125KiB/s": true,
		"packets lost == 1": true, "undelivered == 0": true,
		"max == 300ms": true, "max_ns < 300ms": false, "saturated == false": true, "saturated == 1": false,
		// The trial lacks these figures.
		"absent < 1": false, "absent >= 0": false, "p99.9 < 1h": false, "failover < 1h": false, "cpu < 1h": false,
	} {
		c, err := summary.ParseCondition(text, ownFigures)
		if err != nil {
			t.Fatal(err)
		}
		if c.Holds(&load) != want || c.Holds(&timedOut) {
			t.Errorf("%s: got %t, and %t after a timeout: %s", text, c.Holds(&load), c.Holds(&timedOut), c.Explain(&load))
		}
	}
}

func TestConditionsOnTheWorstOfATrial(t *testing.T) {
	load := fixture.Load(fixture.Cell("echo", 3, "tcp"), 0, map[time.Duration]int64{time.Millisecond: 1000}, 1)
	load.Saturated, load.HostBound = true, new(true)
	for text, want := range map[string]string{"max < 1h": "max was never", "saturated == false": "saturated was true", "host-bound == false": "host-bound was true"} {
		c, err := summary.ParseCondition(text, nil)
		if err != nil || c.Holds(&load) || c.Explain(&load) != want {
			t.Errorf("%s: got %v and %q", text, err, c.Explain(&load))
		}
	}
}

func TestBadConditions(t *testing.T) {
	for text, want := range map[string]string{
		"p99":                 "not a condition",
		"1ms < p99 < 3ms":     "not a condition",
		"p99 =< 3ms":          "not a condition",
		"latncy < 3ms":        `did you mean "latency"`,
		"availabilit > 0.9":   `did you mean "availability"`,
		"p99 < 300":           "has no unit",
		"p99 < 5%":            "not a time",
		"throughput > 5ms":    `not measured in "ms"`,
		"messages < 5kB":      `not measured in "kB"`,
		"bytes/s > 8mbit":     "bytes a second",
		"availability >= 99%": "such as 3 or 0.99",
		"flush < 1MB":         "a number of ms",
		"saturated < 5%":      "true or false",
		"writes > NaN":        "not a number",
	} {
		_, err := summary.ParseCondition(text, ownFigures)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

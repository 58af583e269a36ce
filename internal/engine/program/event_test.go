package program

import (
	"strings"
	"testing"
)

func TestEventsAreRead(t *testing.T) {
	for line, want := range map[string]Event{
		`{"ready": true}`:                            {Kind: Ready, At: 900},
		`{"holds": "Leader"}`:                        {Kind: Holds, At: 900, Text: "leader"},
		`{"releases": "leader", "at_ns": 5e2}`:       {Kind: Releases, At: 500, Text: "leader", Timed: true},
		`{"op": "put", "latency_ns": 8, "ok": true}`: {Kind: Operation, At: 900, Text: "put", Value: 8},
		`{"op": "put", "ok": false}`:                 {Kind: Operation, At: 900, Text: "put", Failed: true},
		`{"metric": "rounds", "value": -0.5}`:        {Kind: Metric, At: 900, Text: "rounds", Value: -0.5},
	} {
		got, err := ParseEvent([]byte(line), 100, 900)
		if err != nil || got != want || EventOf(got.Observation()) != want {
			t.Errorf("%s: got %+v, %v", line, got, err)
		}
	}
}

func TestMalformedEventsAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		`ready`:                               "invalid character",
		`[1]`:                                 "must be a JSON object",
		`{}`:                                  "exactly one",
		`{"ready": true, "holds": "x"}`:       "exactly one",
		`{"ready": true}{"ready": true}`:      "only one",
		`{"op": "put", "latency_ms": 1}`:      "unknown field",
		`{"op": "put"}`:                       "needs a latency_ns",
		`{"op": "put", "latency_ns": -1}`:     "needs a latency_ns",
		`{"metric": "m", "value": "7"}`:       "value cannot be a string",
		`{"metric": "m"}`:                     "needs a value",
		`{"ready": true, "at_ns": 1.7e18}`:    "CLOCK_MONOTONIC",
		`{"ready": true, "at_ns": 99.000000}`: "CLOCK_MONOTONIC",
	} {
		if _, err := ParseEvent([]byte(line), 100, 900); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

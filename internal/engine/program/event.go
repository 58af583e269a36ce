// Package program holds the events that a node observes of its program, and the orders that it takes.
package program

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// A Kind says what an [Event] tells. It is the topic of the event's observation.
type Kind string

// The kinds of event, with the fields that each uses.
const (
	Ready     Kind = "ready"
	Holds     Kind = "holds"     // Text is the role
	Releases  Kind = "releases"  // Text is the role
	Operation Kind = "op"        // Text is its name, Value its latency in nanoseconds, Failed and Timed
	Metric    Kind = "metric"    // Text is its name, and Value
	Exit      Kind = "exit"      // Value is the status as a shell gives it, and Text the end of the log
	Malformed Kind = "malformed" // Text says what the program wrote wrongly
)

// An Order is what a checker tells a supervisor, as the one byte of an input.
type Order byte

// The orders.
const (
	// Start runs the command of a role that waits for others.
	Start Order = iota
	// Hurry probes held roles often, to time a failover, and Relax ends that.
	Hurry
	Relax
)

const (
	longestName    = 100
	longestLatency = 100 * time.Hour
)

// An Event is something that a program reported, or that its supervisor saw.
type Event struct {
	Kind Kind
	// At is on the nodes' clock.
	At     time.Duration
	Text   string
	Value  float64
	Failed bool
	// Timed says that the program gave At. Otherwise it is when the event was read.
	Timed bool
}

// Observation encodes the event. Operations are too frequent for JSON.
func (e Event) Observation() node.Observation {
	data := append(binary.LittleEndian.AppendUint64(nil, math.Float64bits(e.Value)), 0, 0)
	if e.Failed {
		data[8] = 1
	}
	if e.Timed {
		data[9] = 1
	}
	return node.Observation{At: e.At, Topic: string(e.Kind), Data: append(data, e.Text...)}
}

// EventOf is the inverse of [Event.Observation].
func EventOf(o node.Observation) Event {
	return Event{
		Kind: Kind(o.Topic), At: o.At, Value: math.Float64frombits(binary.LittleEndian.Uint64(o.Data)),
		Failed: o.Data[8] == 1, Timed: o.Data[9] == 1, Text: string(o.Data[10:]),
	}
}

// An eventLine is an event as a program writes it. Times are floats, since
// many languages print a computed number with a fraction or an exponent.
type eventLine struct {
	Ready    bool     `json:"ready"`
	Holds    string   `json:"holds"`
	Releases string   `json:"releases"`
	Op       string   `json:"op"`
	Latency  *float64 `json:"latency_ns"`
	OK       *bool    `json:"ok"`
	Metric   string   `json:"metric"`
	Value    *float64 `json:"value"`
	At       *float64 `json:"at_ns"`
}

// ParseEvent reads a line that arrived at now, in a trial that was set up at earliest.
func ParseEvent(text []byte, earliest, now time.Duration) (Event, error) {
	var line eventLine
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&line)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return Event{}, fmt.Errorf("%s cannot be a %s", wrong.Field, wrong.Value)
	} else if ok {
		return Event{}, errors.New("an event must be a JSON object")
	} else if err != nil {
		return Event{}, err
	}
	if len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		return Event{}, errors.New("a line must hold only one JSON object")
	}
	event, err := line.event()
	if event.At = now; line.At != nil && err == nil {
		if *line.At < float64(earliest) || *line.At > float64(now) {
			return event, fmt.Errorf("at_ns is not a time in this trial: read it from CLOCK_MONOTONIC, which is now %d", now)
		}
		event.At, event.Timed = time.Duration(*line.At), true
	}
	return event, err
}

func (l eventLine) event() (Event, error) {
	var found []Event
	if l.Ready {
		found = append(found, Event{Kind: Ready})
	}
	for _, e := range []Event{
		{Kind: Holds, Text: RoleName(l.Holds)}, {Kind: Releases, Text: RoleName(l.Releases)}, {Kind: Operation, Text: l.Op}, {Kind: Metric, Text: l.Metric},
	} {
		if e.Text != "" {
			found = append(found, e)
		}
	}
	if len(found) != 1 {
		return Event{}, errors.New(`an event needs exactly one of "ready": true, "holds", "releases", "op" and "metric"`)
	}
	e := found[0]
	e.Failed = l.OK != nil && !*l.OK
	switch {
	case len(e.Text) > longestName:
		return e, fmt.Errorf("the name is longer than the limit of %d bytes", longestName)
	case e.Kind == Metric && l.Value == nil:
		return e, errors.New("a metric needs a value")
	case e.Kind == Metric:
		e.Value = *l.Value
	case e.Kind != Operation, e.Failed && l.Latency == nil:
	case l.Latency == nil || *l.Latency < 0 || *l.Latency > float64(longestLatency):
		return e, errors.New("an operation needs a latency_ns from 0 to 100 hours")
	default:
		e.Value = *l.Latency
	}
	return e, nil
}

// RoleName gives a role one spelling in scenarios, faults and events.
func RoleName(text string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "_", "-")
}

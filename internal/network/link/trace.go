package link

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/textfile"
)

// MaxTraceBytes is the size of the largest trace file.
const MaxTraceBytes = 16 << 20

const (
	// slotBytes may pass in each slot of a trace.
	slotBytes = 1500
	// maxTraceLength also keeps times of day and Unix times from passing for a trace.
	maxTraceLength = 24 * time.Hour
)

// A Trace is a capacity that changes with time, as Mahimahi has it. It repeats.
type Trace struct {
	// Slots holds, in order, each millisecond at which 1,500 bytes may pass.
	Slots []int32
	// Length is the milliseconds after which it repeats, or 0 for the time of the last slot.
	Length int32 `json:",omitempty"`
}

// ParseTrace reads one slot a line, or a table of times and rates.
func ParseTrace(name, text string) (*Trace, error) {
	trace, err := parseTrace(text)
	if err != nil {
		return nil, fmt.Errorf("trace %s: %w", name, err)
	}
	return trace, nil
}

func parseTrace(text string) (*Trace, error) {
	const format = "each line of a Mahimahi trace is one whole millisecond at which 1,500 bytes may pass"
	header, rows := rateRows(text)
	if rows != nil {
		return parseRateTable(header, rows)
	}
	t, number := new(Trace), 0
	for line := range strings.Lines(text) {
		number++
		cell := strings.Trim(textfile.Tidy(line), `",; `)
		if cell == "" || cell == "#" || strings.HasPrefix(cell, "# ") {
			continue
		}
		slot, err := strconv.ParseUint(cell, 10, 63)
		switch {
		case err != nil:
			return nil, fmt.Errorf("line %d is %.40q, but %s; start a comment with \"# \"", number, cell, format)
		case slot > uint64(maxTraceLength.Milliseconds()):
			return nil, fmt.Errorf("line %d: %d ms is beyond the limit of 24 hours: count milliseconds from the start of the trace", number, slot)
		case len(t.Slots) > 0 && int32(slot) < t.Slots[len(t.Slots)-1]:
			return nil, fmt.Errorf("line %d: %d comes after %d, but times may not decrease: %s", number, slot, t.Slots[len(t.Slots)-1], format)
		}
		t.Slots = append(t.Slots, int32(slot))
	}
	switch {
	case len(t.Slots) == 0:
		return nil, errors.New("the file is empty: " + format)
	case t.period() == 0:
		return nil, errors.New("the last line is 0, but it must be above zero, because the trace repeats after that time")
	case t.MeanRate() < MinRate:
		return nil, fmt.Errorf("its mean rate is below the limit of 1kbit: %s", format)
	}
	return t, nil
}

func (t *Trace) period() time.Duration {
	return max(t.timeOf(len(t.Slots)-1), time.Duration(t.Length)*time.Millisecond)
}

func (t *Trace) timeOf(slot int) time.Duration {
	return time.Duration(t.Slots[slot]) * time.Millisecond
}

// MeanRate is in bits a second.
func (t *Trace) MeanRate() int64 {
	return int64(math.Round(8 * slotBytes * float64(len(t.Slots)) / t.period().Seconds()))
}

// BytesBefore is how many bytes may pass from the start of the trace until just before a time.
func (t *Trace) BytesBefore(at time.Duration) int64 {
	if at <= 0 {
		return 0
	}
	// The end of a period belongs to that period, whose last slot is there.
	periods := (at - 1) / t.period()
	rest := (at - periods*t.period() + time.Millisecond - 1) / time.Millisecond
	slots, _ := slices.BinarySearch(t.Slots, int32(rest))
	return slotBytes * (int64(periods)*int64(len(t.Slots)) + int64(slots))
}

// TimeFor is when that many bytes may have passed since the start of the trace.
func (t *Trace) TimeFor(bytes int64) time.Duration {
	slot, slots := max(bytes-1, 0)/slotBytes, int64(len(t.Slots))
	return time.Duration(slot/slots)*t.period() + t.timeOf(int(slot%slots))
}

// AtMeanRate replaces a model's trace by the trace's mean rate.
func (n Network) AtMeanRate(m Model) Model {
	if trace := n.Traces[m.RateTrace]; trace != nil {
		m.Rate, m.RateTrace = trace.MeanRate(), ""
	}
	return m
}

// TraceWaits says what the mean rates of the traces hide: the longest pause between
// two slots, and the most that a transfer can take longer than at the mean rate.
func (n Network) TraceWaits() (pause, lag time.Duration) {
	for _, t := range n.Traces {
		var earliest, latest time.Duration
		previous := t.timeOf(len(t.Slots)-1) - t.period()
		spacing := float64(t.period()) / float64(len(t.Slots))
		for slot := range t.Slots {
			at := t.timeOf(slot)
			behind := at - time.Duration(float64(slot+1)*spacing)
			pause, previous = max(pause, at-previous), at
			earliest, latest = min(earliest, behind), max(latest, behind)
		}
		lag = max(lag, latest-earliest)
	}
	return pause, lag
}

// checkCapacity refuses two capacities for one link, and a trace that has not been read.
func (n Network) checkCapacity(m Model) error {
	switch {
	case m.RateTrace == "":
		return nil
	case m.Rate > 0:
		return errors.New("rate and rate-trace both set the capacity of a link: give only one")
	case n.Traces[m.RateTrace] == nil:
		return fmt.Errorf("the network has no trace called %q", m.RateTrace)
	}
	return nil
}

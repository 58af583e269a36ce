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

const (
	rateTableFormat = "each line is a time in seconds and the rate in Mbit/s that holds from then on"
	// maxSlots keeps a table of rates about as small as the largest Mahimahi trace.
	maxSlots = 4 << 20
)

// A rateStep is one line of a table of rates.
type rateStep struct{ seconds, megabits float64 }

// rateRows returns the lines of a table of rates with its header, or nil if the text is not one.
func rateRows(text string) (header textfile.Row, rows []textfile.Row) {
	const enough = 4 << 10
	// A line with one damaged cell must not pass for a header.
	isData := func(row textfile.Row) bool {
		return slices.ContainsFunc(row.Cells, func(cell string) bool { return startsWithDigit(strings.TrimLeft(cell, "+-.")) })
	}
	// A Mahimahi trace may have millions of lines, so only the start is looked at first.
	start := textfile.ReadTable(text[:min(len(text), enough)]).Rows
	first := slices.IndexFunc(start, isData)
	if first < 0 || len(start[first].Filled()) < 2 {
		return header, nil
	}
	rows = textfile.ReadTable(text).Rows
	first = max(slices.IndexFunc(rows, isData), 0)
	if first > 0 {
		header = rows[first-1]
	}
	return header, rows[first:]
}

func parseRateTable(header textfile.Row, rows []textfile.Row) (*Trace, error) {
	if err := checkRateHeader(header); err != nil {
		return nil, err
	}
	isTime := func(heading string) bool {
		return textfile.HasWord(heading, "time", "timestamp", "seconds", "t") && !textfile.HasWord(heading, "mbit", "mbps", "megabits", "rate")
	}
	rateComesFirst := isTime(header.Cell(1)) && !isTime(header.Cell(0))
	var steps []rateStep
	decimalMark := decimalMarkOf(rows)
	for _, row := range rows {
		step, err := parseRateStep(row.Filled(), decimalMark)
		if rateComesFirst {
			step = rateStep{step.megabits, step.seconds}
		}
		if err == nil && len(steps) > 0 && step.seconds <= steps[len(steps)-1].seconds {
			err = errors.New("its time is not after that of the line before")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w, but %s", row.Line, err, rateTableFormat)
		}
		steps = append(steps, step)
	}
	return traceOf(steps)
}

// checkRateHeader refuses columns that say they hold something else.
func checkRateHeader(header textfile.Row) error {
	heading := strings.Join(header.Cells, " ")
	otherUnit := textfile.HasWord(heading, "ms", "msec", "millis", "milliseconds", "us", "ns", "min", "minutes",
		"bps", "kbps", "gbps", "kbit", "gbit", "kb", "bytes", "packets")
	inBytes := strings.Contains(heading, "MB/") || strings.Contains(heading, "MBps") || textfile.HasWord(heading, "mbyte", "mbytes", "megabytes")
	if otherUnit || inBytes {
		return fmt.Errorf("line %d is %.60q, but %s: convert the columns", header.Line, heading, rateTableFormat)
	}
	return nil
}

// decimalMarkOf is the mark of the first cell in which it cannot group thousands, or else a point.
func decimalMarkOf(rows []textfile.Row) string {
	for _, row := range rows {
		for _, cell := range row.Cells {
			mark, mayGroup := markIn(cell)
			if mark != "" && !mayGroup {
				return mark
			}
		}
	}
	return "."
}

func parseRateStep(cells []string, decimalMark string) (rateStep, error) {
	if len(cells) != 2 {
		return rateStep{}, errors.New("it does not have two cells")
	}
	var numbers [2]float64
	for i, cell := range cells {
		mark, mayGroup := markIn(cell)
		if mayGroup && mark != decimalMark {
			return rateStep{}, fmt.Errorf("the %q in %.20q could mark decimals or thousands", mark, cell)
		}
		number, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
		if err != nil || !(number >= 0) || math.IsInf(number, 0) {
			return rateStep{}, fmt.Errorf("%.20q is not a number from 0 up", cell)
		}
		numbers[i] = number
	}
	return rateStep{numbers[0], numbers[1]}, nil
}

// traceOf puts a slot at each millisecond by which the rates have let another 1,500 bytes pass.
func traceOf(steps []rateStep) (*Trace, error) {
	const slotsPerMegabit, noise = 1e6 / 8 / slotBytes, 1e-6
	began := steps[0].seconds
	length := steps[len(steps)-1].seconds - began
	switch {
	case length < time.Millisecond.Seconds():
		return nil, errors.New("it lasts no time: the last line only marks the end, after which the trace repeats")
	case length > maxTraceLength.Seconds():
		return nil, fmt.Errorf("it lasts %.0f seconds, which is beyond the limit of 24 hours: %s", length, rateTableFormat)
	}
	t := &Trace{Length: int32(math.Round(length * 1000))}
	var earned float64
	for i, step := range steps[:len(steps)-1] {
		perSecond, before := step.megabits*slotsPerMegabit, earned
		earned += perSecond * (steps[i+1].seconds - step.seconds)
		if earned > maxSlots {
			return nil, fmt.Errorf("it lets more than the limit of %d GB pass before it repeats: shorten it, and check that %s", maxSlots*slotBytes/1_000_000_000, rateTableFormat)
		}
		for float64(len(t.Slots)+1) <= earned+noise && perSecond > 0 {
			at := step.seconds - began + (float64(len(t.Slots)+1)-before)/perSecond
			t.Slots = append(t.Slots, min(int32(math.Ceil(at*1000-noise)), t.Length))
		}
	}
	if len(t.Slots) == 0 || t.MeanRate() < MinRate {
		return nil, fmt.Errorf("its mean rate is below the limit of 1kbit, or less than 1,500 bytes pass in all: %s", rateTableFormat)
	}
	return t, nil
}

// Reading says how a table of rates was understood. It is empty for Mahimahi's format, which has one meaning.
func (t *Trace) Reading() string {
	if t.Length == 0 {
		return ""
	}
	mean := math.Round(float64(t.MeanRate())/1000) * 1000
	return fmt.Sprintf("read as seconds and Mbit/s; it repeats after %v, and its mean rate is %s", t.period(), bitRate(int64(mean)).Text)
}

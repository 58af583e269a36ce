package texttable

import (
	"fmt"
	"math"
	"strconv"

	"github.com/lossybench/lossybench/internal/reports/summary"
)

// A column is one figure of each cell.
type column struct {
	heading string
	text    func(*summary.Cell) string
}

// format calls what never finished a timeout, where that is what it was.
func format(c *summary.Cell, unit summary.Unit, value float64) string {
	if math.IsInf(value, 1) && c.Timeouts > 0 {
		return "timeout"
	}
	return unit.Format(value)
}

func figure(heading string, unit summary.Unit, value func(*summary.Cell) float64) column {
	return column{heading, func(c *summary.Cell) string { return format(c, unit, value(c)) }}
}

// statistic is a figure of a metric. Where it leaves out trials that ended
// well or timed out, it says how many it rests on, as in "12.0ms (14/20)".
func statistic(heading string, m summary.Metric, of func(*summary.Cell) (value float64, trials int)) column {
	return column{heading, func(c *summary.Cell) string {
		value, trials := of(c)
		text := format(c, m.Unit(), value)
		if text != Blank && trials < c.OK+c.Timeouts {
			text += fmt.Sprintf(" (%d/%d)", trials, len(c.Trials))
		}
		return text
	}}
}

func estimate(heading string, m summary.Metric) column {
	return statistic(heading, m, func(c *summary.Cell) (float64, int) {
		e := c.Estimate(m)
		return e.Value, e.Trials
	})
}

func median(m summary.Metric) column { return estimate(m.Label(), m) }

// unlessZero is blank for zero, so that a column with nothing to say is left out.
func unlessZero(m summary.Metric, combine func(summary.Sample) float64) column {
	return statistic(m.Name(), m, func(c *summary.Cell) (float64, int) {
		sample := c.Sample(m)
		if value := combine(sample); value > 0 {
			return value, len(sample)
		}
		return math.NaN(), 0
	})
}

// declaredFor has a column for each metric whose declaration names a table.
func declaredFor(table string) []column {
	var columns []column
	medians, totals := summary.InTable(table)
	for _, m := range medians {
		columns = append(columns, median(m))
	}
	for _, m := range totals {
		columns = append(columns, unlessZero(m, summary.Sample.Sum))
	}
	return columns
}

func percentile(heading string, q float64) column {
	return figure(heading, summary.Seconds, func(c *summary.Cell) float64 { return c.Percentile(q) })
}

func interval(m summary.Metric) column {
	return column{IntervalHeading, func(c *summary.Cell) string {
		e := c.Estimate(m)
		switch {
		case e.Exact:
			return Exact
		case e.Needed > summary.MinTrials:
			return fmt.Sprintf("needs %d trials", e.Needed)
		case !e.HasInterval():
			return Blank
		}
		return format(c, m.Unit(), e.Low) + rangeMark + format(c, m.Unit(), e.High)
	}}
}

const worstHeading = "worst trial"

// worst shows the rare bad trial that a median hides. Without a direction, either end may be the bad one.
func worst(m summary.Metric) column {
	return column{worstHeading, func(c *summary.Cell) string {
		sample := c.Sample(m)
		if m.Better() == "" && sample.Min() < sample.Max() {
			return format(c, m.Unit(), sample.Min()) + " or " + format(c, m.Unit(), sample.Max())
		}
		return format(c, m.Unit(), sample.Worst(m.Better()))
	}}
}

func packetsLost() column {
	return column{"pkts lost", func(c *summary.Cell) string {
		packets := c.Packets()
		if packets.Sent == 0 {
			return Blank
		}
		return summary.Count.Format(float64(packets.Lost + packets.QueueDrops))
	}}
}

func failed() column {
	return column{"failed", func(c *summary.Cell) string { return fmt.Sprintf("%d/%d", c.Failed(), len(c.Trials)) }}
}

// The marks, each of which has a footnote.
const (
	markHostBound   = "*"
	markHostUnknown = "?"
	markSaturated   = "!"
	markEvicting    = "x"
	markCutShort    = "t"
)

func marks() column {
	return column{"marks", func(c *summary.Cell) string {
		text := ""
		if c.HostBound > 0 {
			text = " " + markHostBound + strconv.Itoa(c.HostBound)
		} else if c.HostUnknown > 0 {
			text = " " + markHostUnknown
		}
		if c.Saturated > 0 {
			text += " " + markSaturated + strconv.Itoa(c.Saturated)
		}
		if c.Evicting > 0 {
			text += " " + markEvicting + strconv.Itoa(c.Evicting)
		}
		if c.CutShort > 0 {
			text += " " + markCutShort + strconv.Itoa(c.CutShort)
		}
		if text == "" {
			return Blank
		}
		return text[1:]
	}}
}

package sheet

import (
	"fmt"
	"math"
	"strconv"

	"github.com/lossybench/lossybench/reports"
	"github.com/lossybench/lossybench/reports/internal/summary"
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

func estimate(heading string, m summary.Metric) column {
	return figure(heading, m.Unit(), func(c *summary.Cell) float64 { return c.Estimate(m).Value })
}

func median(m summary.Metric) column { return estimate(string(m), m) }

func percentile(heading string, q float64) column {
	return figure(heading, summary.Seconds, func(c *summary.Cell) float64 { return c.Percentile(q) })
}

func interval(m summary.Metric) column {
	return column{"95% interval", func(c *summary.Cell) string {
		e := c.Estimate(m)
		if !e.HasInterval() {
			return Blank
		}
		return format(c, m.Unit(), e.Low) + ".." + format(c, m.Unit(), e.High)
	}}
}

// tally is blank for none, so that a column with nothing to say is left out.
func tally(heading string, count func(*summary.Cell) int64) column {
	return column{heading, func(c *summary.Cell) string {
		if n := count(c); n > 0 {
			return summary.Count.Format(float64(n))
		}
		return Blank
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

func falseAlarms() column {
	return tally("false alarms", func(c *summary.Cell) (n int64) {
		for _, t := range c.Trials {
			if t.Status == reports.StatusOK && t.Election != nil {
				n += int64(t.FalseSuspicions + t.FalseTimeouts)
			}
		}
		return n
	})
}

// failovers is blank if every trial had one. Otherwise the row's figures are of those that did.
func failovers() column {
	return column{"failovers", func(c *summary.Cell) string {
		if n := len(c.Sample(summary.Failover)); n < c.OK+c.Timeouts {
			return fmt.Sprintf("%d/%d", n, len(c.Trials))
		}
		return Blank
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
		if text == "" {
			return Blank
		}
		return text[1:]
	}}
}

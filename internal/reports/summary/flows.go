package summary

import (
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/reports"
)

// flowPrefix starts the name of one flow's goodput, which ends in the flow's number.
const flowPrefix = "goodput-"

func goodputOf(number int) Metric {
	return Metric{kind: flowGoodput, name: flowPrefix + strconv.Itoa(number), flow: number}
}

// flowNamed reads a name such as goodput-2.
func flowNamed(name string) (m Metric, ok bool) {
	digits, isGoodput := strings.CutPrefix(strings.TrimSuffix(normalName(name), "-bps"), flowPrefix)
	number, err := strconv.Atoi(digits)
	return goodputOf(number), isGoodput && err == nil && number > 0
}

func describeFlow(m Metric) *description {
	return &description{
		// One flow's gain is another's loss.
		metric: m, key: "goodput_" + strconv.Itoa(m.flow) + "_bps", unit: BitRate, undirected: true,
		read: func(t *reports.Trial) (float64, bool) {
			if t.Flows == nil || m.flow > len(t.Each) {
				return 0, false
			}
			return t.Each[m.flow-1].Goodput, true
		},
	}
}

// FirstFlows returns the cell's first trial that measured flows, or nil.
func (c *Cell) FirstFlows() *reports.Trial {
	for _, t := range c.Trials {
		if t.Status == reports.StatusOK && t.Flows != nil {
			return t
		}
	}
	return nil
}

// FlowMetrics lists the goodput of each of the cell's flows.
func (c *Cell) FlowMetrics() (each []Metric) {
	t := c.FirstFlows()
	if t == nil {
		return nil
	}
	for i := range t.Each {
		each = append(each, goodputOf(i+1))
	}
	return each
}

// FlowLabel has a flow's number, from 1, and its name.
func FlowLabel(t *reports.Trial, index int) string {
	return strconv.Itoa(index+1) + ". " + OneLine(t.Each[index].Name)
}

func ofBottleneck(figure func(*reports.Edge) float64) func(*reports.Trial) (float64, bool) {
	return func(t *reports.Trial) (float64, bool) {
		edge := t.Bottleneck()
		if edge == nil {
			return 0, false
		}
		return figure(edge), true
	}
}

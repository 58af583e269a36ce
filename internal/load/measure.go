package load

import (
	"time"

	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/node"
)

// The figures in a trial's extra.
const (
	metricAvailability = "availability"
	metricFailed       = "ops_failed"
	metricUnknown      = "ops_unknown"
)

// Metrics describes the figures that every load adds to the meter's.
func Metrics() []node.Metric {
	return []node.Metric{
		{Name: metricAvailability, Better: node.Higher},
		{Name: metricFailed, Unit: "ops", Better: node.Lower},
		{Name: metricUnknown, Unit: "ops", Better: node.Lower},
	}
}

func (c *Checker) measure() node.Outcome {
	var operations meter.Meter[node.ID]
	var answerBytes int
	load, unserved := c.History.Load(), map[model.Status]float64{}
	for i, op := range load {
		if op.Served() {
			operations.Add(meter.Operation{Client: i % c.Clients, Due: op.Due, Returned: op.Ended})
			answerBytes += len(op.Answer)
			continue
		}
		// The wait for a timeout does not make the load longer.
		operations.Add(meter.Operation{Client: i % c.Clients, Due: op.Due, Returned: op.Due, Failed: true})
		unserved[op.Status]++
	}
	var clients []meter.Client[node.ID]
	for _, first := range load[:min(c.Clients, len(load))] {
		clients = append(clients, meter.Client[node.ID]{Node: first.Node, Period: time.Duration(float64(c.Clients) / c.Rate * float64(time.Second))})
	}
	result := operations.Outcome(meter.Load[node.ID]{
		Start: load[0].Due, End: load[0].Due + c.Duration, Rate: c.Rate,
		Size: float64(answerBytes) / float64(max(operations.Succeeded(), 1)), Clients: clients, Eras: c.eras,
	})
	started := float64(len(load))
	result.AchievedRate = started / max(c.Duration, c.clientStatus.Starting).Seconds()
	result.Extra = map[string]float64{
		metricAvailability: meter.Availability(result.Load), metricFailed: unserved[model.Failed], metricUnknown: unserved[model.Unknown],
	}
	return result
}

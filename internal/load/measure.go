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

// measure takes the load's start, as a time of the history.
func (c *Checker) measure(start time.Duration) node.Outcome {
	var operations meter.Meter[node.ID]
	var answerBytes int
	load := c.History.Load()
	unserved := map[model.Status]float64{}
	// The wait for a timeout does not make the load longer.
	fail := func(client int, due time.Duration, status model.Status) {
		operations.Add(meter.Operation{Client: client, Due: due, Returned: due, Failed: true})
		unserved[status]++
	}
	sent := make([]bool, c.Operations()+1)
	for _, op := range load {
		if !c.closedLoop() {
			sent[op.Request.MsgID] = true
		}
		if op.Served() {
			operations.Add(meter.Operation{Client: clientNumber(op.Client), Due: op.Due, Returned: op.Ended})
			answerBytes += op.AnswerBytes()
		} else {
			fail(clientNumber(op.Client), op.Due, op.Status)
		}
	}
	// A dead site sends nothing, but its operations were due all the same.
	for id := 1; id < len(sent); id++ {
		if !sent[id] {
			fail(c.clientOf(id), start+c.dueAfter(id), model.Failed)
		}
	}
	result := operations.Outcome(meter.Load[node.ID]{
		Start: start, End: start + c.Duration, Rate: c.Rate, ClosedLoop: c.closedLoop(),
		Size: float64(answerBytes) / float64(max(operations.Succeeded(), 1)), Clients: c.meterClients(start), Eras: c.eras,
	})
	starting := c.Duration
	for _, status := range c.statuses {
		starting = max(starting, status.Starting)
	}
	result.AchievedRate = float64(len(load)) / starting.Seconds()
	result.Extra = map[string]float64{
		metricAvailability: meter.Availability(result.Load), metricFailed: unserved[model.Failed], metricUnknown: unserved[model.Unknown],
	}
	return result
}

func (c *Checker) meterClients(start time.Duration) (clients []meter.Client[node.ID]) {
	for number := range c.Clients {
		client := meter.Client[node.ID]{Node: c.serverOf(number)}
		if c.closedLoop() {
			client.Until = start + c.Duration
		} else {
			client.Period = c.dueAfter(c.Clients + 1)
		}
		clients = append(clients, client)
	}
	return clients
}

package programnode

import (
	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/orchestrator/internal/lines"
)

// queuedOrders is more than a trial has.
const queuedOrders = 16

// An adapterHost is the [load.Machine] of a node whose role serves a model.
type adapterHost struct {
	host   control.Host
	orders chan []byte
}

func (h adapterHost) Self() node.ID         { return node.ID(h.host.Network.Node) }
func (h adapterHost) Clock() clock.Clock    { return h.host.Clock }
func (h adapterHost) Inputs() <-chan []byte { return h.orders }

func (h adapterHost) Observe(topic string, data []byte) {
	h.host.Output.Queue(control.ObservationFrame(node.Observation{At: h.host.Clock.Now(), Topic: topic, Data: data}))
	h.host.Flush()
}

// attachClients gives the command's standard input and output to the clients of the load.
func (r *runtime) attachClients(cmd *machine.Command) error {
	site := adapterHost{r.host, r.orders}
	fail := func(what string) {
		r.output.Drain()
		site.Observe(load.TopicFailed, []byte(program.Complaint(site.Self(), r.role.Name, what, r.logTail())))
	}
	adapter := load.NewAdapter(load.ConfigOfAdapters(r.role.Serves, r.setup, r.host.Program.Servers), site, fail, r.host.Gone)
	requests, stdin, err := r.machine.Input()
	if err != nil {
		return err
	}
	cmd.Stdin = stdin
	if _, cmd.Stdout, err = lines.Open(r.machine, lines.Reader{Longest: load.LongestAnswer + 1, Take: adapter.Take}); err != nil {
		return err
	}
	go adapter.Run(requests, func() { r.report(program.Event{Kind: program.Ready}) })
	return nil
}

// Package sim runs a trial in simulated time, in one goroutine. Links have delay
// and nothing else, and computing takes no time, so a result is the best that
// the protocol could do. The same spec always gives the same run.
package sim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
)

// Options watch the simulator, or make it harsher than the ideal for tests.
type Options struct {
	// Disorder bounds a seeded extra delay on each message and each start.
	// A link keeps its order, unless the setup's delivery says otherwise.
	Disorder time.Duration
	// LoseTails makes a death lose a seeded tail of what each link had in
	// flight, and half of all cuts do so too and end the connection.
	LoseTails bool
	// Transcript gets a line for each delivery, link event, observation and fault.
	Transcript io.Writer
	// Tick, if set, is called for each event, so that a watchdog can tell work from a loop.
	Tick func()
}

// Run simulates one trial.
func Run(ctx context.Context, spec trial.Spec, options Options) trial.Report {
	spec.Live = nil
	return trial.Run(ctx, newWorld(spec, options), spec)
}

// Ideal returns a trial's latency with delay only, or nil if it has none.
func Ideal(ctx context.Context, spec trial.Spec, tick func()) *time.Duration {
	if spec.Plan.NoSimulation != "" {
		return nil
	}
	spec.Trace, spec.Setup.MinRate = false, 0
	if report := Run(ctx, spec, Options{Tick: tick}); report.Status == reports.StatusOK {
		return report.Latency
	}
	return nil
}

// Check refuses a trial that asks for what the simulator would ignore.
func Check(spec trial.Spec) error {
	if spec.Plan.NoSimulation != "" {
		return fmt.Errorf("--network sim cannot run this: %s", spec.Plan.NoSimulation)
	}
	worst := spec.Network.Worst(spec.Plan.Processes)
	if spec.Network.Graph != nil {
		// A fault may move a route to any edge.
		for _, e := range spec.Network.Graph.Edges {
			worst = worst.Worse(spec.Network.AtMeanRate(e.Model))
		}
	}
	for _, f := range spec.Faults {
		worst = worst.Worse(spec.Network.AtMeanRate(f.Change()))
	}
	// These do nothing without another setting.
	if worst != (link.Model{Delay: worst.Delay, Burst: worst.Burst, JitterShape: worst.JitterShape, Queue: worst.Queue, AQM: worst.AQM, ECN: worst.ECN, CrossTraffic: worst.CrossTraffic}) {
		return errors.New("--network sim has delay only: loss, jitter, duplication, reordering and rates act on packets, so they need --network auto or virtual")
	}
	return nil
}

package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

// An execWatcher waits for every command, and notes those that fail.
type execWatcher struct {
	bed     *trial.Testbed
	applied func(reports.Fault)
	exited  map[node.ID]bool
	// failed lists the nodes by how their command ended.
	failed map[string][]node.ID
}

func (w *execWatcher) Observe(o node.Observation) error {
	event := program.EventOf(o)
	if event.Kind != program.Exit || !w.bed.Alive(o.Node) || o.Incarnation != w.bed.Incarnation(o.Node) {
		return nil
	}
	w.exited[o.Node] = true
	if event.Value != 0 {
		ending := strings.TrimSpace(fmt.Sprint("exit status ", int(event.Value), " ", event.Text))
		w.failed[ending] = append(w.failed[ending], o.Node)
	}
	return nil
}

func (w *execWatcher) Fault(f node.Fault) {
	record := reports.Fault{Action: string(f.Action), At: f.At - w.bed.Started()}
	for _, id := range f.Nodes {
		record.Nodes = append(record.Nodes, int(id))
		w.exited[id] = w.exited[id] && f.Action != node.FaultRestart
	}
	w.applied(record)
}

func (*execWatcher) Holder(string) node.ID { return 0 }

// running lists the commands that have not ended, except those paused for good.
func (w *execWatcher) running() []node.ID {
	return slices.DeleteFunc(slices.Clone(w.bed.Targets()), func(id node.ID) bool {
		return !w.bed.Alive(id) || w.exited[id] || w.bed.Paused(id) && w.bed.Done()
	})
}

// follow runs the commands until all have ended, and no restart is still to come.
func (w *execWatcher) follow(ctx context.Context, timeout time.Duration) error {
	if err := w.bed.SetUp(ctx); err != nil {
		return err
	}
	if err := w.bed.Start(ctx); err != nil {
		return err
	}
	deadline := w.bed.Started() + timeout
	w.bed.Agreed(w.bed.Started())
	for len(w.running()) > 0 || w.bed.RestartPending() || w.bed.Stopping() {
		if w.bed.Now() >= deadline {
			return fmt.Errorf("timed out after %v; still running: node %s", timeout, fault.FormatIDs(w.running()))
		}
		if err := w.bed.Advance(ctx, deadline); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	w.bed.EndRepeats()
	return nil
}

func (w *execWatcher) failure() error {
	var failures []error
	for _, ending := range slices.Sorted(maps.Keys(w.failed)) {
		failures = append(failures, fmt.Errorf("node %s: %s", fault.FormatIDs(w.failed[ending]), ending))
	}
	return errors.Join(failures...)
}

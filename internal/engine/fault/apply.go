package fault

import (
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
)

func (t *Timeline) apply(s step) error {
	sets := t.resolve(s.Fault)
	switch s.Action {
	case node.FaultKill, node.FaultCrash:
		t.kill(s.Text, s.Action, sets[0])
	case node.FaultRestart:
		return t.restart(s.Text, sets[0])
	case node.FaultPause:
		t.config.Cluster.SnapshotCounters(sets[0])
		t.endLater(s, step{Fault: Fault{Action: node.FaultResume, Targets: []Target{{IDs: sets[0]}}}})
		t.eachNode(s.Text, s.Action, sets[0], func(id node.ID) {
			t.config.Cluster.Pause(id)
			t.nodes[id].paused = true
		})
	case node.FaultResume:
		t.eachNode(s.Text, s.Action, sets[0], func(id node.ID) {
			t.config.Cluster.Resume(id)
			t.nodes[id].paused = false
		})
	case node.FaultHeal:
		t.heal(s)
	default:
		t.changeLinks(s, sets)
	}
	if err := t.links.check(); err != nil {
		return fmt.Errorf("fault %q: %w", s.Text, err)
	}
	return nil
}

// eachNode does one fault to some nodes. One that finds none did not happen.
func (t *Timeline) eachNode(text string, action node.FaultAction, ids []node.ID, do func(node.ID)) {
	if len(ids) == 0 {
		return
	}
	at := t.config.Cluster.Now()
	for _, id := range ids {
		do(id)
	}
	t.config.Applied(text, node.Fault{Action: action, At: at, Nodes: ids})
}

func (t *Timeline) kill(text string, action node.FaultAction, ids []node.ID) {
	t.config.Cluster.SnapshotCounters(ids)
	t.eachNode(text, action, ids, func(id node.ID) {
		t.config.Cluster.Kill(id, action == node.FaultCrash)
		t.nodes[id].dead, t.nodes[id].paused = true, false
	})
}

// restart kills the nodes that are alive, and counts from when the new
// processes are ready, so that our own start-up time is in no result.
func (t *Timeline) restart(text string, ids []node.ID) error {
	t.kill(text, node.FaultKill, slices.DeleteFunc(slices.Clone(ids), func(id node.ID) bool { return !t.Alive(id) }))
	for _, id := range ids {
		if err := t.config.Cluster.Respawn(id, t.Incarnation(id)+1); err != nil {
			return fmt.Errorf("fault %q: %w", text, err)
		}
	}
	t.eachNode(text, node.FaultRestart, ids, func(id node.ID) {
		t.nodes[id] = nodeState{incarnation: t.Incarnation(id) + 1}
		t.config.Cluster.Rejoin(id)
	})
	return nil
}

func (t *Timeline) changeLinks(s step, sets [][]node.ID) {
	change := &linkChange{settings: s.Settings}
	if s.Action == node.FaultPartition {
		change.pairs = pairsAcross(sets, t.targets)
	} else {
		change.pairs = pairsBetween(sets[0], sets[1], s.OneWay)
	}
	if len(change.pairs) == 0 {
		return
	}
	at := t.config.Cluster.Now()
	t.links.add(change)
	t.endLater(s, step{Fault: Fault{Action: node.FaultHeal}, undo: change})
	named := slices.Compact(slices.Sorted(slices.Values(slices.Concat(sets...))))
	t.config.Applied(s.Text, node.Fault{Action: s.Action, At: at, Nodes: named})
}

func (t *Timeline) heal(s step) {
	at, healed := t.config.Cluster.Now(), false
	for _, change := range slices.Clone(t.links.changes) {
		if s.undo == nil || s.undo == change {
			t.links.remove(change)
			healed = true
		}
	}
	if healed {
		t.config.Applied(s.Text, node.Fault{Action: node.FaultHeal, At: at})
	}
}

// endLater schedules the end of a fault that has a length.
func (t *Timeline) endLater(s, end step) {
	if s.For > 0 {
		end.Text, end.due, end.ends = s.Text, t.config.Cluster.Now()+s.For, true
		t.pending = append(t.pending, end)
	}
}

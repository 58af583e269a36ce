package fault

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
)

func (t *Timeline) apply(s step) error {
	sets := t.resolve(s.Fault)
	before := t.happened
	began := t.config.Cluster.Now()
	if err := t.act(s, sets); err != nil {
		return err
	}
	if t.happened > before && !s.ends {
		t.remember(s.Fault, sets, began)
	}
	return t.links.check()
}

func (t *Timeline) act(s step, sets [][]node.ID) error {
	switch {
	case s.routes != nil:
		t.reroute(s)
		return nil
	case s.NamesRouters() && s.Action == node.FaultHeal:
		t.restartRouters(s)
		return nil
	case s.NamesRouters():
		return t.changeEdges(s, sets)
	}
	switch s.Action {
	case node.FaultKill, node.FaultCrash, node.FaultStop:
		t.kill(s, sets[0])
		t.reviveLater(s, node.FaultRestart, sets[0])
	case node.FaultRestart:
		return t.restart(s, t.stillOwn(s, sets[0]))
	case node.FaultPause:
		t.config.Cluster.SnapshotCounters(sets[0])
		t.eachNode(s, sets[0], func(id node.ID) {
			t.config.Cluster.Pause(id)
			t.nodes[id].paused = true
			t.nodes[id].changes++
		})
		t.reviveLater(s, node.FaultResume, sets[0])
	case node.FaultResume:
		t.eachNode(s, t.stillOwn(s, sets[0]), func(id node.ID) {
			t.config.Cluster.Resume(id)
			t.nodes[id].paused = false
		})
	case node.FaultSkew:
		t.endLater(s, step{Fault: Fault{Action: node.FaultSkew, Targets: []Target{{IDs: sets[0]}}, Skew: -s.Skew}})
		t.eachNode(s, sets[0], func(id node.ID) {
			t.nodes[id].skew += s.Skew
			t.config.Cluster.Skew(id, t.nodes[id].skew)
		})
	case node.FaultReset:
		t.reset(s, sets)
	case node.FaultHeal:
		t.heal(s)
	default:
		return t.changeLinks(s, sets)
	}
	return nil
}

// tell reports a step that has happened.
func (t *Timeline) tell(s step, happened node.Fault) {
	happened.Action = s.Action
	happened.Ends = s.ends || s.Action == node.FaultHeal || s.Action == node.FaultResume
	t.happened++
	t.config.Applied(s.Text, happened)
}

// eachNode does one step to some nodes. One that finds none did not happen.
func (t *Timeline) eachNode(s step, ids []node.ID, do func(node.ID)) {
	if len(ids) == 0 {
		return
	}
	at := t.config.Cluster.Now()
	for _, id := range ids {
		do(id)
	}
	t.tell(s, node.Fault{At: at, Nodes: ids})
}

func (t *Timeline) kill(s step, ids []node.ID) {
	t.config.Cluster.SnapshotCounters(ids)
	t.eachNode(s, ids, func(id node.ID) {
		if s.Action == node.FaultStop {
			t.config.Cluster.Stop(id)
		} else {
			t.config.Cluster.Kill(id, s.Action == node.FaultCrash)
		}
		t.nodes[id].dead, t.nodes[id].paused = true, false
	})
}

// reviveLater schedules the end of a death or a pause that has just begun. One that hit no node has none.
func (t *Timeline) reviveLater(s step, revival node.FaultAction, ids []node.ID) {
	if len(ids) == 0 {
		return
	}
	changes := map[node.ID]int{}
	for _, id := range ids {
		changes[id] = t.nodes[id].changes
	}
	t.endLater(s, step{Fault: Fault{Action: revival, Targets: []Target{{IDs: ids}}}, changes: changes})
}

// stillOwn keeps the end of a length from undoing what a later fault has done.
func (t *Timeline) stillOwn(s step, ids []node.ID) []node.ID {
	return those(ids, func(id node.ID) bool { return !s.ends || t.nodes[id].changes == s.changes[id] })
}

// restart kills the nodes that are alive, and counts from when the new
// processes are ready, so that our own start-up time is in no result.
func (t *Timeline) restart(s step, ids []node.ID) error {
	t.kill(step{Fault: Fault{Text: s.Text, Action: node.FaultKill}}, those(ids, t.Alive))
	for _, id := range ids {
		if err := t.config.Cluster.Respawn(id, t.Incarnation(id)+1); err != nil {
			return err
		}
	}
	t.eachNode(s, ids, func(id node.ID) {
		t.nodes[id].dead = false
		t.nodes[id].incarnation++
		t.nodes[id].changes++
		t.config.Cluster.Rejoin(id)
	})
	return nil
}

func (t *Timeline) reset(s step, sets [][]node.ID) {
	pairs := pairsBetween(sets[0], sets[1], false)
	if len(pairs) == 0 {
		return
	}
	at := t.config.Cluster.Now()
	for _, p := range sorted(pairs) {
		if p.from < p.to {
			t.config.Cluster.Reset(p.from, p.to, s.Port)
		}
	}
	t.tell(s, node.Fault{At: at, Nodes: inOrder(slices.Concat(sets...))})
}

func (t *Timeline) changeLinks(s step, sets [][]node.ID) error {
	change := &linkChange{settings: s.Settings, port: s.Port}
	if s.Action == node.FaultPartition {
		settleSides(sets)
		change.pairs = pairsAcross(sets, t.targets)
	} else {
		change.pairs = pairsBetween(sets[0], sets[1], s.OneWay)
	}
	if len(change.pairs) == 0 {
		return nil
	}
	if s.injected {
		// Whoever asked for it can go on with the links as they are.
		if err := t.links.checkWith(change); err != nil {
			return err
		}
	}
	at := t.config.Cluster.Now()
	t.links.add(change)
	t.endLater(s, step{Fault: Fault{Action: node.FaultHeal}, undo: change})
	t.tell(s, node.Fault{At: at, Nodes: inOrder(slices.Concat(sets...))})
	return nil
}

func (t *Timeline) heal(s step) {
	if s.injected && s.Every == 0 {
		t.pending = slices.DeleteFunc(t.pending, func(other step) bool { return other.injected && other.Every > 0 })
	}
	at, healed := t.config.Cluster.Now(), false
	for _, change := range slices.Clone(t.links.changes) {
		if s.undo == nil || s.undo == change {
			t.links.remove(change)
			healed = true
		}
	}
	if healed {
		t.showGraph(s)
		t.tell(s, node.Fault{At: at})
	}
}

// endLater schedules the end of a fault that has a length.
func (t *Timeline) endLater(s, end step) {
	if s.For > 0 {
		end.Text, end.due, end.ends = s.Text, t.config.Cluster.Now()+s.For, true
		t.pending = append(t.pending, end)
	}
}

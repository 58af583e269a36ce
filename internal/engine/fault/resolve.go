package fault

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
)

// resolve turns a fault's targets into ids that its action can apply to.
func (t *Timeline) resolve(f Fault) [][]node.ID {
	var taken []node.ID
	free := func(id node.ID) bool { return !slices.Contains(taken, id) }
	fits := func(id node.ID) bool { return t.appliesTo(f.Action, id) }

	sets := make([][]node.ID, len(f.Targets))
	for i, target := range f.Targets {
		sets[i] = t.named(target)
		if target.Word == Dead {
			sets[i] = append(sets[i], those(t.pool(target), func(id node.ID) bool { return !t.Alive(id) })...)
		}
		taken = append(taken, sets[i]...)
	}
	for i, target := range f.Targets {
		if target.Word != Random {
			continue
		}
		choice := those(t.pool(target), func(id node.ID) bool { return free(id) && fits(id) && t.Alive(id) })
		if len(choice) > 0 {
			chosen := choice[t.random.IntN(len(choice))]
			sets[i], taken = append(sets[i], chosen), append(taken, chosen)
		}
	}
	for i, target := range f.Targets {
		switch target.Word {
		case All:
			sets[i] = append(sets[i], t.pool(target)...)
		case Rest:
			sets[i] = append(sets[i], those(t.pool(target), free)...)
		default:
		}
		sets[i] = those(inOrder(sets[i]), fits)
	}
	return sets
}

// named lists a target's ids and the holders of its roles.
func (t *Timeline) named(target Target) []node.ID {
	ids := slices.Clone(target.IDs)
	for _, role := range target.Roles {
		ids = append(ids, t.config.Holder(roleName(role)))
	}
	return inOrder(ids)
}

// pool lists the nodes among which a target's word selects.
func (t *Timeline) pool(target Target) []node.ID {
	if target.Among == nil {
		return t.targets
	}
	return t.named(*target.Among)
}

func those(ids []node.ID, keep func(node.ID) bool) []node.ID {
	return slices.DeleteFunc(slices.Clone(ids), func(id node.ID) bool { return !keep(id) })
}

func (t *Timeline) appliesTo(action node.FaultAction, id node.ID) bool {
	switch {
	case slices.Contains(t.config.Spared, id):
		return false
	case action.Kills():
		return t.Alive(id)
	case action == node.FaultPause:
		return t.Alive(id) && !t.Paused(id)
	case action == node.FaultResume:
		return t.Paused(id)
	}
	return true
}

package shrink

import (
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/node"
)

// unrepaired lists the damage that a schedule may leave for good, and the faults that may wait for a role for ever.
func unrepaired(s Schedule) (damage []string) {
	for _, f := range s {
		if f.Until == 0 && len(f.Roles()) > 0 {
			damage = append(damage, "the wait of "+string(f.Action))
		}
		repair, lasts := repairOf(f)
		if !lasts {
			continue
		}
		for _, victim := range victimsOf(f) {
			undoes := func(other fault.Fault) bool {
				return other.Action == repair && other.At >= f.At && mayReach(other, victim)
			}
			if !slices.ContainsFunc(s, undoes) {
				damage = append(damage, fmt.Sprint(f.Action, " ", victim))
			}
		}
	}
	return damage
}

func repairOf(f fault.Fault) (repair node.FaultAction, lasts bool) {
	switch {
	case f.For > 0, f.Action == node.FaultHeal, f.Action == node.FaultResume, f.Action == node.FaultRestart:
		return "", false
	case f.Action == node.FaultPause:
		return node.FaultResume, true
	case f.Action.Kills():
		return node.FaultRestart, true
	}
	return node.FaultHeal, true
}

// anyNode stands for the nodes of a role or a word, which are not known in advance.
const anyNode node.ID = 0

func victimsOf(f fault.Fault) (victims []node.ID) {
	for _, target := range f.Targets {
		victims = append(victims, target.IDs...)
		if target.Word != "" || len(target.Roles) > 0 {
			victims = append(victims, anyNode)
		}
	}
	return victims
}

func mayReach(repair fault.Fault, victim node.ID) bool {
	reached := victimsOf(repair)
	return repair.Action == node.FaultHeal || victim == anyNode || slices.Contains(reached, anyNode) || slices.Contains(reached, victim)
}

package fault

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// Replay lists the faults that have happened, as a schedule that does the same again. Each
// has its real time and the ids that it hit. The caller must not change it.
func (t *Timeline) Replay() []Fault { return t.replay }

func (t *Timeline) remember(f Fault, sets [][]node.ID, at time.Duration) {
	named := f.Targets
	f.Every, f.Until, f.Targets = 0, 0, nil
	f.At, f.AfterAgreement = at-t.began, t.agreed
	if t.agreed {
		f.At = at - t.agreedAt
	}
	f.At = max(f.At, 0).Round(time.Microsecond)
	for i, ids := range sets {
		switch {
		case named[i].Word == All && (Fault{Targets: named}).NamesRouters():
			f.Targets = append(f.Targets, named[i]) // It holds the routers too.
		case len(ids)+len(named[i].Routers) > 0:
			f.Targets = append(f.Targets, Target{IDs: slices.Clone(ids), Routers: named[i].Routers})
		}
	}
	f.Text = f.String()
	t.replay = append(t.replay, f)
}

package trial

import (
	"time"

	"github.com/lossybench/lossybench/internal/base/sealed"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/reports"
)

// view is the [node.Trial] that a checker gets.
type view struct {
	sealed.Seal
	*fault.Timeline
	spec    Spec
	driver  Driver
	started time.Duration
	// marks are on the nodes' clock until the trace is made.
	marks []reports.TraceMark
	// shortcut says cheaply that shortcutOwner waits for nobody.
	shortcut      func() bool
	shortcutOwner node.Checker
}

func (v *view) Setup() node.Setup      { return v.spec.Setup }
func (v *view) Plan() node.Plan        { return v.spec.Plan }
func (v *view) Started() time.Duration { return v.started }
func (v *view) Now() time.Duration     { return v.driver.Now() }
func (v *view) FaultsPending() bool    { return !v.Done() }

// OfferShortcut is called by [node.NewLeaderChecker]. The loop takes the shortcut only
// if the owner is the trial's checker itself, and not a part of it.
func (v *view) OfferShortcut(owner node.Checker, waitsForNobody func() bool) {
	v.shortcutOwner, v.shortcut = owner, waitsForNobody
}

func (v *view) Input(to node.ID, data []byte) {
	if v.Alive(to) {
		v.driver.Input(to, data)
	}
}

func (v *view) Mark(id node.ID, at time.Duration, label string) {
	if v.spec.Trace {
		v.marks = append(v.marks, reports.TraceMark{Node: int(id), At: at, Label: label})
	}
}

// Package fault reads fault schedules, and keeps track of what they have done
// to a cluster.
package fault

import (
	"fmt"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
)

// A Fault is one line of a schedule.
type Fault struct {
	// Text is the line as written, with its spaces tidied.
	Text string
	// At counts from the trial's start, or from the first agreement.
	At             time.Duration
	AfterAgreement bool
	// Every, if set, repeats the fault. After Until, if that is set, no repeat
	// begins and the fault no longer waits for a role's holder. It counts as At does.
	Every, Until time.Duration
	Action       node.FaultAction
	// Targets holds the sides of a partition, the two ends of a cut, link or
	// reset, or else the nodes of the fault.
	Targets []Target
	// OneWay limits a cut or link to packets from the first target to the second.
	OneWay bool
	// Port, if set, limits a cut or reset to the packets that come from it or go to it.
	Port uint16
	// Settings are what a link fault changes.
	Settings []link.Setting
	// Skew is how far a skew moves the wall clock.
	Skew time.Duration
	// For, if set, undoes the fault that much later.
	For time.Duration
}

// Change returns the settings that a link fault makes, on an otherwise perfect link.
func (f Fault) Change() (change link.Model) {
	change.Apply(f.Settings)
	return change
}

// String writes the fields other than Text as a line, which [Parse] reads back.
func (f Fault) String() string {
	words := []string{f.At.String()}
	if f.AfterAgreement {
		words[0] = "ready+" + words[0]
	}
	if f.Every > 0 {
		words = append(words, "every", f.Every.String())
	}
	if f.Action == node.FaultHeal && f.NamesRouters() {
		f.Action = node.FaultRestart
	}
	words = append(words, string(f.Action))
	if len(f.Targets) > 0 {
		words = append(words, f.targetsText())
	}
	if f.Port != 0 {
		words = append(words, fmt.Sprint("port ", f.Port))
	}
	for _, s := range f.Settings {
		words = append(words, s.Key+"="+s.Value)
	}
	if f.Skew > 0 {
		words = append(words, "+"+f.Skew.String())
	} else if f.Skew < 0 {
		words = append(words, f.Skew.String())
	}
	if f.For > 0 {
		words = append(words, "for", f.For.String())
	}
	if f.Until > 0 {
		words = append(words, "until", f.Until.String())
	}
	return strings.Join(words, " ")
}

func (f Fault) targetsText() string {
	var sides []string
	for _, target := range f.Targets {
		sides = append(sides, target.String())
	}
	if f.OneWay {
		return strings.Join(sides, ">")
	}
	return strings.Join(sides, "|")
}

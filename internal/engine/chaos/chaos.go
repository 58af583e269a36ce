// Package chaos draws a random fault schedule from a seed.
//
// Bugs hide where one fault lands in the recovery from another. So faults come in bursts, their
// lengths span three orders of magnitude, and some wait for a role to pass to another node. Each
// schedule also uses only some kinds of fault, since one kind often hides the damage of another.
package chaos

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	mostFaults = 12
	// grain keeps times short to read.
	grain = time.Millisecond
)

// drawable leaves out the actions that only end a fault.
var drawable = []node.FaultAction{
	node.FaultCrash, node.FaultKill, node.FaultStop, node.FaultRestart, node.FaultPause, node.FaultSkew,
	node.FaultPartition, node.FaultCut, node.FaultLink, node.FaultReset,
}

// usual is for a workload that does not say what it tolerates. None of them erases a node's memory, or a message.
var usual = []node.FaultAction{node.FaultPause, node.FaultPartition, node.FaultCut, node.FaultLink}

// Actions reads the names of actions. No names give the usual ones.
func Actions(names []string) ([]node.FaultAction, error) {
	if len(names) == 0 {
		return slices.Clone(usual), nil
	}
	var known []string
	for _, action := range drawable {
		known = append(known, string(action))
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, suggest.Unknown("kind of fault", name, known)
		}
	}
	// The order in which they were written must not change a schedule.
	return slices.DeleteFunc(slices.Clone(drawable), func(a node.FaultAction) bool { return !slices.Contains(names, string(a)) }), nil
}

// NeedsLinks says that an action cannot apply to a single node.
func NeedsLinks(action node.FaultAction) bool {
	return slices.Contains([]node.FaultAction{node.FaultPartition, node.FaultCut, node.FaultLink, node.FaultReset}, action)
}

// A Storm says what schedules are drawn from.
type Storm struct {
	// Length is the time by which every fault has ended.
	Length time.Duration
	// FromStart lets the times count from the trial's start, and not from the first agreement.
	FromStart bool
	// Actions must not be empty. One that [NeedsLinks] needs two different Nodes.
	Actions []node.FaultAction
	// Nodes may be hit. One that is listed twice is hit twice as often.
	Nodes []node.ID
	// Roles are held by one node at a time.
	Roles []string
	// Delay is that of the slowest link. A link fault adds to it.
	Delay time.Duration
	// DelayOnly is for a backend without packets, where loss or a rate would do nothing.
	DelayOnly bool
}

// Draw returns the schedule of a seed, in order of time.
func (s Storm) Draw(trialSeed uint64) []fault.Fault {
	d := drawing{Storm: s, random: seed.Rand(trialSeed, "chaos")}
	d.Actions = someOf(d.random, s.Actions)
	var schedule []fault.Fault
	var last fault.Fault
	for range 1 + d.random.IntN(mostFaults) {
		last = d.faultAfter(last)
		schedule = append(schedule, last)
	}
	slices.SortStableFunc(schedule, func(a, b fault.Fault) int { return cmp.Compare(a.At, b.At) })
	return s.applicable(schedule)
}

// applicable leaves out the faults that `run` would refuse, since their node is certainly dead.
func (s Storm) applicable(schedule []fault.Fault) (kept []fault.Fault) {
	for _, f := range schedule {
		if fault.Validate(append(kept, f), int(slices.Max(s.Nodes)), s.Roles, fault.Never) == nil {
			kept = append(kept, f)
		}
	}
	return kept
}

// Lines writes a schedule as a user would.
func Lines(schedule []fault.Fault) (lines []string) {
	for _, f := range schedule {
		lines = append(lines, f.Text)
	}
	return lines
}

// A drawing is one schedule in the making.
type drawing struct {
	Storm
	random *rand.Rand
}

func (d drawing) oneIn(n int) bool { return d.random.IntN(n) == 0 }

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// someOf returns at least one of the choices.
func someOf[T any](random *rand.Rand, choices []T) (some []T) {
	for _, i := range random.Perm(len(choices))[:1+random.IntN(len(choices))] {
		some = append(some, choices[i])
	}
	return some
}

// upTo is as likely to fall in any of the three decades below its limit.
func (d drawing) upTo(limit time.Duration) time.Duration {
	return max(time.Duration(float64(limit)*math.Pow(1000, -d.random.Float64())).Truncate(grain), grain)
}

func (d drawing) evenlyUpTo(limit time.Duration) time.Duration {
	return time.Duration(d.random.Float64() * float64(limit)).Truncate(grain)
}

func (d drawing) faultAfter(last fault.Fault) fault.Fault {
	f := fault.Fault{Action: oneOf(d.random, d.Actions...), AfterAgreement: !d.FromStart, At: d.timeAfter(last)}
	if f.Action != node.FaultRestart && f.Action != node.FaultReset {
		f.For = oneOf(d.random, d.upTo(d.Length/2), max(d.evenlyUpTo(d.Length/2), grain))
	}
	victim := d.victim()
	// A fault at a role's holder is likely to bring a successor.
	if len(last.Roles()) > 0 && d.oneIn(2) {
		f.At, victim = last.At, fault.Target{Roles: []string{fault.Successor(last.Roles()[0])}}
	}
	if f.At+f.For > d.Length {
		f.At = d.evenlyUpTo(d.Length - f.For)
	}
	d.aim(&f, victim)
	if len(f.Roles()) > 0 {
		f.Until = max((d.Length - f.For).Truncate(grain), grain)
	}
	f.Text = f.String()
	return f
}

// timeAfter is often soon after the last fault has begun, or close to its end.
func (d drawing) timeAfter(last fault.Fault) time.Duration {
	soon, end := d.upTo(d.Length/4), last.At+last.For
	anywhere := d.evenlyUpTo(d.Length)
	if last.Action == "" {
		return anywhere
	}
	return oneOf(d.random, anywhere, last.At+soon, end+soon, max(end-soon, last.At))
}

// victim leaves some node out, unless there is only one.
func (d drawing) victim() fault.Target {
	switch {
	case len(d.Roles) > 0 && d.oneIn(3):
		return fault.Target{Roles: []string{oneOf(d.random, d.Roles...)}}
	case len(d.everyone()) > 2 && d.oneIn(4):
		return fault.Target{IDs: inOrder(someOf(d.random, d.others(d.oneNode())))}
	}
	return d.oneNode()
}

func (d drawing) oneNode() fault.Target {
	return fault.Target{IDs: []node.ID{oneOf(d.random, d.Nodes...)}}
}

func (d drawing) everyone() []node.ID { return inOrder(d.Nodes) }

func (d drawing) others(than fault.Target) []node.ID {
	return slices.DeleteFunc(slices.Clone(d.Nodes), func(id node.ID) bool { return slices.Contains(than.IDs, id) })
}

func inOrder(ids []node.ID) []node.ID { return slices.Compact(slices.Sorted(slices.Values(ids))) }

// aim gives a fault its targets, and whatever else its action needs.
func (d drawing) aim(f *fault.Fault, victim fault.Target) {
	rest := fault.Target{Word: fault.Rest}
	f.Targets = []fault.Target{victim}
	switch {
	case f.Action == node.FaultPartition:
		f.Targets = append(f.Targets, rest)
	case NeedsLinks(f.Action):
		peer := fault.Target{IDs: []node.ID{oneOf(d.random, d.others(victim)...)}}
		f.Targets = append(f.Targets, oneOf(d.random, rest, peer))
		f.OneWay = f.Action != node.FaultReset && d.oneIn(2)
		if f.OneWay && d.oneIn(2) {
			slices.Reverse(f.Targets)
		}
	case f.Action == node.FaultSkew:
		f.Skew = oneOf[time.Duration](d.random, -1, 1) * d.upTo(d.Length)
	case f.Action != node.FaultPause && d.oneIn(10):
		f.Targets[0] = fault.Target{IDs: d.everyone()}
	}
	if f.Action == node.FaultLink {
		d.impair(f)
	}
}

func (d drawing) impair(f *fault.Fault) {
	if d.oneIn(4) {
		f.Targets, f.OneWay = []fault.Target{{Word: fault.All}, {Word: fault.All}}, false
	}
	slow := link.Setting{Key: "delay", Value: (d.Delay + oneOf(d.random, d.upTo(d.Length/4), d.evenlyUpTo(d.Length/4)+grain)).String()}
	lossy := link.Setting{Key: "loss", Value: fmt.Sprint(5+d.random.IntN(36), "%")}
	narrow := link.Setting{Key: "rate", Value: oneOf(d.random, "200kbit", "2mbit")}
	f.Settings = []link.Setting{oneOf(d.random, slow, slow, slow, slow, lossy, narrow)}
	// This comes after the draws, so that a seed's other faults are the same on every backend.
	if d.DelayOnly {
		f.Settings = []link.Setting{slow}
	}
}

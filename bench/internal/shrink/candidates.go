package shrink

import (
	"iter"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	shortest = time.Millisecond
	// mostForPairs bounds the schedules from which every pair of faults is taken out.
	mostForPairs = 12
)

// candidates yields schedules that are smaller than s, the boldest first. Each has fewer
// faults, fewer nodes or shorter times, so shrinking comes to an end.
func candidates(s Schedule) iter.Seq[Schedule] {
	return func(yield func(Schedule) bool) {
		for _, more := range []func(Schedule) []Schedule{withoutRuns, withoutPairs, withOneMilder, withShorterGaps} {
			for _, candidate := range more(s) {
				if !yield(candidate) {
					return
				}
			}
		}
	}
}

// withoutRuns takes out all faults, then each half, each quarter and so on. Late faults go
// first, since those before them then do just what they did.
func withoutRuns(s Schedule) (all []Schedule) {
	for size := len(s); size > 0; size /= 2 {
		for end := len(s); end > 0; end -= size {
			all = append(all, slices.Concat(s[:max(end-size, 0)], s[end:]))
		}
	}
	return all
}

// withoutPairs finds a fault that is needed only because of another, such as a restart.
func withoutPairs(s Schedule) (all []Schedule) {
	if len(s) > mostForPairs {
		return nil
	}
	for i := range s {
		for j := i + 1; j < len(s); j++ {
			all = append(all, slices.Concat(s[:i], s[i+1:j], s[j+1:]))
		}
	}
	return all
}

func withOneMilder(s Schedule) (all []Schedule) {
	for i, f := range s {
		for _, changed := range milder(f) {
			changed.Text = changed.String()
			all = append(all, slices.Concat(s[:i], Schedule{changed}, s[i+1:]))
		}
	}
	return all
}

func milder(f fault.Fault) (all []fault.Fault) {
	with := func(change func(*fault.Fault)) {
		changed := f
		changed.Targets = slices.Clone(f.Targets)
		change(&changed)
		all = append(all, changed)
	}
	for i, target := range f.Targets {
		for _, fewer := range fewerOf(target.IDs) {
			with(func(f *fault.Fault) { f.Targets[i].IDs = fewer })
		}
	}
	for _, length := range shorter(f.For) {
		with(func(f *fault.Fault) { f.For = length })
	}
	if f.Every > 0 {
		with(func(f *fault.Fault) { f.Every, f.Until = 0, 0 })
		for _, span := range shorter(f.Until - f.At) {
			with(func(f *fault.Fault) { f.Until = f.At + span })
		}
	} else if f.Until > 0 {
		with(func(f *fault.Fault) { f.Until = 0 })
	}
	return all
}

// fewerOf gives both halves of a list, and the list without each of its ends.
func fewerOf(ids []node.ID) [][]node.ID {
	n := len(ids)
	if n < 2 {
		return nil
	}
	return [][]node.ID{ids[:n/2], ids[n/2:], ids[1:], ids[:n-1]}
}

// shorter gives round times well below t.
func shorter(t time.Duration) (times []time.Duration) {
	for _, less := range []time.Duration{t / 10, t / 2, t * 3 / 4} {
		unit := shortest
		for unit*100 <= less {
			unit *= 10
		}
		if less >= shortest {
			times = append(times, less.Truncate(unit))
		}
	}
	return times
}

// withShorterGaps moves a fault forward, and with it all that come later.
func withShorterGaps(s Schedule) (all []Schedule) {
	for _, first := range s {
		var before time.Duration
		for _, f := range s {
			if f.AfterAgreement == first.AfterAgreement && f.At < first.At {
				before = max(before, f.At)
			}
		}
		gap := first.At - before
		if gap >= 2*shortest {
			all = append(all, movedForward(s, first, gap), movedForward(s, first, (gap/2).Truncate(shortest)))
		}
	}
	return all
}

func movedForward(s Schedule, first fault.Fault, by time.Duration) Schedule {
	s = slices.Clone(s)
	for i, f := range s {
		if f.AfterAgreement == first.AfterAgreement && f.At >= first.At {
			s[i].At -= by
			if f.Until > 0 {
				s[i].Until = max(f.Until-by, shortest)
			}
			s[i].Text = s[i].String()
		}
	}
	return s
}

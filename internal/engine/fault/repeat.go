package fault

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

const (
	// usualRepeats is how often a fault repeats if nothing else ends it, and how
	// many repeats a load of the default length leaves room for.
	usualRepeats = 5
	// maxRepeats bounds what one line adds to the records of a trial.
	maxRepeats     = 10_000
	shortestPeriod = 10 * time.Millisecond
)

// Bounded returns a schedule whose repeating faults end with the plan's load, or after
// [usualRepeats] if it has none. Those of finite work go on until [Timeline.EndRepeats].
func Bounded(schedule []Fault, plan node.Plan) []Fault {
	schedule = slices.Clone(schedule)
	for i, f := range schedule {
		switch {
		case f.Every == 0 || f.Until > 0:
		case plan.LoadLength > 0:
			schedule[i].Until = max(plan.LoadLength-plan.Heartbeat-f.For-1, f.At, 1)
		case !plan.Finite:
			schedule[i].Until = f.lastBegins()
		}
	}
	return schedule
}

// lastBegins is the time of a fault's last repeat, or of the usual one if it has no end yet.
func (f Fault) lastBegins() time.Duration {
	switch {
	case f.Every == 0:
		return max(f.At, f.Until)
	case f.Until == 0:
		return f.At + (usualRepeats-1)*f.Every
	}
	return f.Until - (f.Until-f.At)%f.Every
}

// lastCertain is when the last repeat begins that the line itself asks for.
func (f Fault) lastCertain() time.Duration {
	if f.Until == 0 {
		return f.At
	}
	return f.lastBegins()
}

func (f Fault) checkRepeats() error {
	if f.Every > 0 && f.Until > 0 && (f.Until-f.At)/f.Every >= maxRepeats {
		return errTooManyRepeats
	}
	return nil
}

var errTooManyRepeats = fmt.Errorf("it repeats more often than the limit of %d times: give it a longer period, or an earlier end with 'until'", maxRepeats)

// repeat schedules the next repeat of a step that has just been applied. It leaves out
// those whose time has passed, which would otherwise all come at once.
func (t *Timeline) repeat(s step) error {
	if s.Every == 0 {
		return nil
	}
	periods := (t.config.Cluster.Now()-s.due)/s.Every + 1
	s.due += periods * s.Every
	s.At += periods * s.Every
	s.repeats++
	s.formerHolders = nil
	if s.Until > 0 && s.At > s.Until {
		return nil
	}
	if s.repeats == maxRepeats {
		return errTooManyRepeats
	}
	t.pending = append(t.pending, s)
	return nil
}

// EndRepeats drops the further repeats of the faults that have happened at least once.
func (t *Timeline) EndRepeats() {
	t.pending = slices.DeleteFunc(t.pending, func(s step) bool { return s.repeats > 0 })
}

package shrink

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/bench/internal/sweep"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// A Subject is a stored trial that failed or missed a condition, ready to run again with other faults.
type Subject struct {
	// Schedule is the one with which it was stored.
	Schedule Schedule

	stored *reports.Trial
	sweep  *sweep.Sweep
	// missed is nil unless the trial ended well.
	missed  *summary.Condition
	runners []*sweep.Runner
	scratch string
}

// Open takes a sweep that has been narrowed to the stored trial.
func Open(s *sweep.Sweep, stored *reports.Trial) (_ *Subject, err error) {
	subject := &Subject{Schedule: slices.Clone(s.Cells[0].WrittenFaults()), stored: stored, sweep: s}
	for _, line := range stored.Drawn {
		f, err := fault.Parse(line)
		if err != nil {
			return nil, err
		}
		subject.Schedule = append(subject.Schedule, f)
	}
	if stored.Status == reports.StatusOK {
		at := slices.IndexFunc(s.Conditions, func(c summary.Condition) bool { return slices.Contains(stored.Unmet, c.Text) })
		if at < 0 {
			return nil, errors.New("its scenario lacks the condition that it missed")
		}
		subject.missed = &s.Conditions[at]
	}
	if _, err := s.Cells[0].Replaying(subject.Schedule, stored.Seed); err != nil {
		return nil, err
	}
	if subject.scratch, err = os.MkdirTemp("", "lossybench-shrink-"); err != nil {
		return nil, err
	}
	// Only the verdicts are kept.
	s.Trace, s.Pcap, s.Qlog, s.CPUProfile = false, false, false, false
	for job := range s.Jobs {
		subject.runners = append(subject.runners, s.NewRunner(filepath.Join(subject.scratch, strconv.Itoa(job))))
	}
	return subject, nil
}

// Close ends the subject's workers, and removes their files.
func (s *Subject) Close() (err error) {
	for _, runner := range s.runners {
		err = errors.Join(err, runner.Release())
	}
	return errors.Join(err, os.RemoveAll(s.scratch))
}

// Shrinker returns one that keeps the subject's failure.
func (s *Subject) Shrinker(budget int, improved func(Schedule)) *Shrinker {
	return &Shrinker{
		Jobs: len(s.runners), Budget: budget, Improved: improved, KeepRepairs: s.stored.Status != reports.StatusViolation,
		Fails: func(ctx context.Context, job int, schedule Schedule) (bool, error) {
			t, err := s.run(ctx, job, schedule)
			return t != nil && s.failsAlike(t), err
		},
	}
}

// run returns no trial if `run` would refuse the schedule, such as one that times out.
func (s *Subject) run(ctx context.Context, job int, schedule Schedule) (*reports.Trial, error) {
	cell, refusal := s.sweep.Cells[0].Replaying(schedule, s.stored.Seed)
	if refusal != nil {
		return nil, ctx.Err()
	}
	t, _, err := s.runners[job].Trial(ctx, cell, s.stored.Number)
	return &t, err
}

func (s *Subject) failsAlike(t *reports.Trial) bool {
	if s.missed == nil {
		return summary.KindOfFailure(t) == summary.KindOfFailure(s.stored)
	}
	// A trial without faults has no outage, and misses a condition on it for that reason alone.
	_, had := s.missed.Value(s.stored)
	_, has := s.missed.Value(t)
	return t.Status == reports.StatusOK && has == had && !s.missed.Holds(t)
}

// Describe says how a trial failed.
func (s *Subject) Describe(t *reports.Trial) string {
	text := strings.TrimSuffix(s.cause(t), ".")
	if t.HostBound != nil && *t.HostBound {
		text += " (host-bound: this machine may be the cause)"
	}
	return text
}

func (s *Subject) cause(t *reports.Trial) string {
	if s.missed == nil {
		return fmt.Sprintf("%s: %.300s", t.Status, summary.OneLine(summary.Cause(t)))
	}
	return fmt.Sprintf("it missed '%s', since %s", s.missed.Text, s.missed.Explain(t))
}

// Repeat runs a schedule several times, and returns the trials that failed as the subject did.
// They are new trials, since those that chose the schedule would make it look too reliable.
func (s *Subject) Repeat(ctx context.Context, schedule Schedule, times int) (failed []*reports.Trial, err error) {
	for range times {
		t, err := s.run(ctx, 0, schedule)
		if err != nil {
			return nil, err
		}
		if t != nil && s.failsAlike(t) {
			failed = append(failed, t)
		}
	}
	return failed, nil
}

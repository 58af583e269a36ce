package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/node"
)

// byHand is what a console knows of faults.
type byHand struct {
	// schedule holds those that have begun, and told counts the testbed's records that it has seen.
	schedule []string
	told     int
	// full says that the schedule has reached its limit.
	full bool
}

// Schedule lists the faults that have happened, with their times and the ids that they hit. The trial must be over.
func (c *Console) Schedule() []string { return c.schedule }

// Fault applies a line without a time, and returns the lines that it adds to [Console.Schedule].
// For a line with a delay or a period, it says what is to come.
func (c *Console) Fault(ctx context.Context, line string) (hits []string, err error) {
	found := make(chan []string, 1)
	err = c.order(ctx, func(l *loop) error {
		hits, err := c.apply(l, line)
		if err == nil {
			found <- hits
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	hits = <-found
	if len(hits) == 0 {
		return nil, fmt.Errorf("the fault %q found nothing to act on", line)
	}
	return hits, nil
}

func (c *Console) apply(l *loop, line string) (hits []string, err error) {
	f, err := l.spec.ReadFault(line, c.backend)
	if err != nil {
		return nil, Refusal{err}
	}
	if c.full {
		return nil, refusef("the cluster has had %d faults, which is the limit of a schedule: start it again", fault.MaxFaults)
	}
	before, pending := len(c.schedule), len(l.Pending())
	err = l.Do(f)
	if err != nil && f.Action == node.FaultLink && !errors.Is(err, fault.ErrVacant) {
		err = Refusal{err} // Its settings do not fit those of the link.
	}
	c.tellFaults(l)
	hits = slices.Clone(c.schedule[before:])
	switch {
	case f.At > 0:
		hits = append(hits, fmt.Sprintf("%q begins in %s", f.Text, f.At))
	case len(hits) == 0 && len(l.Pending()) > pending:
		hits = append(hits, fmt.Sprintf("%q waits for its target", f.Text))
	case len(hits) == 0 && len(l.Pending()) < pending:
		hits = append(hits, "the repeats have ended")
	}
	return hits, err
}

// tellFaults also keeps their number within the limit of a schedule, and so bounds all that is kept for each.
func (c *Console) tellFaults(l *loop) {
	for _, record := range l.faults[c.told:] {
		undoes := slices.Contains([]node.FaultAction{node.FaultHeal, node.FaultResume, node.FaultRestart}, node.FaultAction(record.Action))
		if undoes && hasLength(record.Text) {
			c.sayf("%s: %q is over", c.timeOf(l, l.started+record.At), record.Text)
		}
	}
	c.told = len(l.faults)
	for _, f := range l.Replay()[len(c.schedule):] {
		f.At = f.At.Truncate(time.Millisecond)
		c.schedule = append(c.schedule, f.String())
		c.Say(f.String())
	}
	if !c.full && len(c.schedule) > 0 && len(c.schedule)+len(l.Pending()) >= fault.MaxFaults {
		c.full = true
		c.sayf("warning: a schedule holds at most %d faults, so no more are taken, and repeats end", fault.MaxFaults)
	}
	if c.full {
		l.EndRepeats()
	}
}

// hasLength takes a line of a schedule, or one that was given by hand.
func hasLength(line string) bool {
	f, err := fault.Parse(line)
	if err != nil {
		f, err = fault.ParseNow(line)
	}
	return err == nil && f.For > 0
}

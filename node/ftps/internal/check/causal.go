package check

import (
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/history"
)

// causality is the property that a message is delivered only after all those that its
// sender had delivered before publishing it. It is judged from the order of each
// process's own sends and deliveries, and reads none of the layer's clocks.
const causality = 11

// A step is a run of deliveries that brought a process up to end messages of a sender.
// Meanwhile the process itself had sent after messages.
type step struct {
	sender     int
	end, after int64
}

// A chronicle is what a stay adds to be judged for causality. It keeps only the steps
// that some judgement still needs.
type chronicle struct {
	// causes are the steps as they bind the receivers of this process's messages, less
	// the first forgotten ones.
	causes    []step
	forgotten int
	// unjudged are the steps whose senders have not told their history that far.
	unjudged []step
	// By rank, judged counts the deliveries before those, and passed the causes that they met.
	judged []int64
	passed []int
}

func (s *stay) noteStep(sender int, r history.Range) {
	if s.chronicle == nil {
		s.chronicle = &chronicle{judged: make([]int64, len(s.delivered)), passed: make([]int, len(s.delivered))}
	}
	c, next := s.chronicle, step{sender: sender, end: r.First + r.Count, after: r.After}
	c.unjudged = append(c.unjudged, next)
	// Between two sends, only the last step from each sender matters.
	for i := len(c.causes) - 1; i >= 0 && c.causes[i].after == next.after; i-- {
		if c.causes[i].sender == sender {
			c.causes[i] = next
			return
		}
	}
	c.causes = append(c.causes, next)
}

// judgeCausality goes as far as the histories allow, or if they are final, to their ends.
func (v *view) judgeCausality(final bool) error {
	for _, s := range v.stays {
		if s != nil && s.chronicle != nil {
			if err := s.judgeSteps(final); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *stay) judgeSteps(final bool) error {
	c := s.chronicle
	for ; len(c.unjudged) > 0; c.unjudged = c.unjudged[1:] {
		next := c.unjudged[0]
		from := s.view.stays[next.sender]
		if !final && (from == nil || from.sent < next.end) {
			return nil
		}
		for from != nil && from.chronicle != nil {
			i := c.passed[next.sender] - from.chronicle.forgotten
			if i == len(from.chronicle.causes) || from.chronicle.causes[i].after >= next.end {
				break
			}
			if cause := from.chronicle.causes[i]; cause.sender != next.sender && c.judged[cause.sender] < cause.end {
				return violated(causality, "%s delivered message %d of %s in %s without its cause, message %d of %s",
					s.process, cause.after, from.process, s.view, cause.end-1, name(s.view.members[cause.sender]))
			}
			c.passed[next.sender]++
		}
		c.judged[next.sender] = next.end
	}
	return nil
}

// forgetCauses drops those that every member has met.
func (s *stay) forgetCauses() {
	rank, c := slices.Index(s.view.stays, s), s.chronicle
	if c == nil {
		return
	}
	met := c.passed[rank]
	for _, other := range s.view.stays {
		if other == nil || other.chronicle == nil {
			return
		}
		met = min(met, other.chronicle.passed[rank])
	}
	c.causes, c.forgotten = c.causes[met-c.forgotten:], met
}

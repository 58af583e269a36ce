package explanation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// A part is one of the things that a latency is divided into.
type part int

const (
	propagation part = iota
	lossRecovery
	queueing
	timers
	host
	unattributed
	parts
)

var partNames = [parts]string{"propagation", "loss recovery", "queueing", "protocol timers", "the host", "not attributed"}

// The reasons for which time is not attributed.
const (
	noCause     = "the trace does not say what the critical path was waiting for"
	noPackets   = "the trace does not say which packets carried a message"
	simulated   = "the simulator has no packets that could show why a message was late"
	heldOrSlow  = "a sender had not yet sent a message, and the trace cannot tell whether its transport was waiting or the host was slow"
	unconnected = "a message waited at a sender that had no round-trip estimate, as happens while a connection is set up"
	notDropped  = "data was sent again although the network had not dropped it"
	undelivered = "a packet had been delivered, but the receiver's transport did not hand the message over"
	wasPaused   = "a fault had paused a node"
	breakUnseen = "a transport had yet to report a broken link"
)

// A ledger books each instant of a span to exactly one part, so that the parts add up.
type ledger struct {
	trace *reports.Trace
	// booked is the end of what has been booked, and to that of the span.
	booked, to time.Duration
	spent      [parts]time.Duration
	// reasons divides the time that is not attributed.
	reasons map[string]time.Duration
}

func newLedger(trace *reports.Trace, from, to time.Duration) *ledger {
	return &ledger{trace: trace, booked: from, to: to, reasons: map[string]time.Duration{}}
}

// book gives a part all the time before until that is not booked yet.
func (l *ledger) book(p part, until time.Duration) (length time.Duration) {
	length = max(min(until, l.to)-l.booked, 0)
	l.spent[p] += length
	l.booked += length
	return length
}

func (l *ledger) leave(reason string, until time.Duration) {
	if length := l.book(unattributed, until); length > 0 {
		l.reasons[reason] += length
	}
}

// computesInstantly says that no time can be the host's.
func (l *ledger) computesInstantly() bool {
	return !backend.Backend(l.trace.Network).HasPackets() || summary.HasFreeCPU(l.trace.Cell)
}

// atNode books the time that a node took to do something, apart from any pause of it.
func (l *ledger) atNode(node int, until time.Duration, otherwise func(until time.Duration)) {
	paused := false
	for _, f := range l.trace.Faults {
		changes := slices.Contains([]string{"pause", "resume", "kill", "crash", "stop"}, f.Action)
		if !changes || !slices.Contains(f.Nodes, node) || f.At >= until {
			continue
		}
		if paused {
			l.leave(wasPaused, f.At)
		} else {
			otherwise(f.At)
		}
		paused = f.Action == "pause"
	}
	if paused {
		l.leave(wasPaused, until)
	}
	otherwise(until)
}

func (l *ledger) onHost(until time.Duration)     { l.book(host, until) }
func (l *ledger) recovering(until time.Duration) { l.book(lossRecovery, until) }

// path books a trace's critical path.
func (l *ledger) path() {
	type step struct {
		from, to time.Duration
		book     func()
	}
	var steps []step
	for _, m := range critical(l.trace) {
		steps = append(steps, step{m.Sent, *m.Received, func() { l.message(m) }})
	}
	for _, w := range l.trace.Path.Waits {
		steps = append(steps, step{w.From, w.To, func() { l.wait(w) }})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })
	for _, s := range steps {
		l.leave(noCause, s.from)
		s.book()
	}
	l.leave(noCause, l.to)
}

func (l *ledger) wait(w reports.Wait) {
	switch w.For {
	case reports.WaitTimer:
		l.book(timers, w.To-w.Late)
		if l.computesInstantly() {
			// Virtual time rings a timer a nanosecond late, to order it after its instant's packets.
			l.atNode(w.Node, w.To, func(until time.Duration) { l.book(timers, until) })
		}
		l.atNode(w.Node, w.To, l.onHost)
	case reports.WaitStart:
		l.atNode(w.Node, w.To, l.onHost)
	case reports.WaitBreak:
		l.leave(breakUnseen, w.To)
	}
}

func (l *ledger) message(m reports.Message) {
	r := cmp.Or(m.Route, &reports.Route{})
	if len(r.Packets) == 0 {
		l.book(propagation, min(m.Sent+r.LinkDelay, *m.Received))
		reason := noPackets
		if !backend.Backend(l.trace.Network).HasPackets() {
			reason = simulated
		}
		l.atNode(m.To, *m.Received, func(until time.Duration) { l.leave(reason, until) })
		return
	}
	first, last := r.Packets[0], r.Packets[len(r.Packets)-1]
	unsent := func(until time.Duration) {
		held := min(m.Sent+r.Held, until)
		if r.RoundTrip == 0 {
			l.leave(unconnected, held)
		}
		if l.computesInstantly() {
			l.book(queueing, until)
		}
		l.leave(heldOrSlow, held)
		l.onHost(until)
	}
	for _, stall := range r.Stalls {
		l.atNode(m.From, stall.From, unsent)
		l.atNode(m.From, stall.To, l.recovering)
	}
	l.atNode(m.From, first.Sent, unsent)
	for i, next := range r.Packets[1:] {
		if r.Packets[i].Dropped != "" {
			l.atNode(m.From, next.Sent, l.recovering)
		}
		l.leave(notDropped, next.Sent)
	}
	l.book(queueing, last.Sent+last.Queued)
	l.book(propagation, last.Sent+last.Queued+last.Delay)
	if l.computesInstantly() {
		l.atNode(m.To, *m.Received, func(until time.Duration) { l.leave(undelivered, until) })
	}
	l.atNode(m.To, *m.Received, l.onHost)
}

// rounded gives whole microseconds that still add up, by rounding the running total.
func (l *ledger) rounded() (rounded [parts]time.Duration) {
	var exact, given time.Duration
	for p, spent := range l.spent {
		exact += spent
		rounded[p] = exact.Round(time.Microsecond) - given
		given += rounded[p]
	}
	return rounded
}

// division lists every part, and then the total.
func (l *ledger) division() (lines []Part) {
	var total time.Duration
	for _, spent := range l.spent {
		total += spent
	}
	line := func(name string, spent time.Duration) Part {
		return Part{Name: name, Time: Millis(spent), Share: fmt.Sprintf("%.1f%%", min(100*float64(spent)/float64(max(total, 1)), 100))}
	}
	for p, spent := range l.rounded() {
		lines = append(lines, line(partNames[p], spent))
	}
	return append(lines, line("total", total))
}

package eventloop

import (
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

const (
	// maxWakeups is how many of one incarnation's wakeups a trace holds.
	maxWakeups = 4 * MaxTraced
	// wakeupBit sets the id of a wakeup apart from that of a message.
	wakeupBit = 1 << 62
)

// A Reason is why a protocol was called, if no message came.
type Reason uint8

// The reasons that a trace tells apart.
const (
	Started Reason = iota
	TimerFired
	LinkBroke
	OtherReason
)

// A Wakeup is a call that no message caused, and that sent, observed or set a timer.
// Its ID stands where that of a message would, as the cause of those.
type Wakeup struct {
	ID     MessageID
	Node   node.ID
	Reason Reason
	At     time.Duration
	// The rest is a timer's: the cause and the time of its setting, and when it was due.
	Cause    MessageID     `json:",omitempty"`
	Set, Due time.Duration `json:",omitempty"`
}

// Spontaneous says that no message causes what the protocol does next.
func (c *Core) Spontaneous() {
	c.cause, c.causeKnown = Stamp{}, false
	if c.config.Trace {
		c.wakeup = Wakeup{Reason: OtherReason}
	}
}

// Breaking follows [Core.Spontaneous] when the protocol is to hear of a broken link.
func (c *Core) Breaking() { c.wakeup.Reason = LinkBroke }

// Firing follows [Core.Spontaneous] when a timer fires.
func (c *Core) Firing(id node.TimerID) {
	if c.config.Trace {
		c.wakeup = c.timers[id]
		delete(c.timers, id)
	}
}

// SettingTimer notes what the timer will continue.
func (c *Core) SettingTimer(id node.TimerID, after time.Duration) {
	if !c.config.Trace {
		return
	}
	if c.timers == nil {
		c.timers = map[node.TimerID]Wakeup{}
	}
	now := c.config.Now()
	c.timers[id] = Wakeup{Reason: TimerFired, Cause: c.causeID(), Set: now, Due: now + max(after, 0)}
}

// causeID names the cause of the current call, and logs it if it is a new wakeup.
func (c *Core) causeID() MessageID {
	if c.config.Trace && !c.causeKnown && c.wakeups < maxWakeups {
		c.wakeups++
		c.cause.ID, c.causeKnown = wakeupBit|c.idOf(c.wakeups), true
		c.wakeup.ID, c.wakeup.Node, c.wakeup.At = c.cause.ID, c.config.Self, c.config.Now()
		c.Log.Wakeups = append(c.Log.Wakeups, c.wakeup)
	}
	return c.cause.ID
}

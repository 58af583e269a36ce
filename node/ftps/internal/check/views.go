package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

type viewKey struct {
	group wire.Group
	id    wire.ViewID
}

// A view gathers what all who installed it did there.
type view struct {
	viewKey
	members []wire.Member
	// stays is by rank, and nil for a member not known to have installed it.
	stays []*stay
}

func (v *view) String() string {
	if v.group == wire.Servers {
		return fmt.Sprintf("view %d.%d of the servers", v.id.Counter, v.id.Creator.Node)
	}
	return fmt.Sprintf("view %d.%d of group %d", v.id.Counter, v.id.Creator.Node, v.group.Number())
}

// A stay is one process's time in one view.
type stay struct {
	process *process
	view    *view
	sent    int64
	// delivered is by the sender's rank, and so is the time of the last delivery.
	delivered   []int64
	deliveredAt []time.Duration
	order       uint64
	chronicle   *chronicle
	// next is the view that the process went on to.
	next     *view
	previous *stay
	left     bool
	// adopted says that a server has taken this view's state.
	adopted bool
	// joining is when the process entered the group, until it has joined, and
	// blocked when this view began to end.
	joining, blocked time.Duration
	// ended is when the process went on or left.
	ended time.Duration
}

func (c *Checker) install(p *process, at time.Duration, r *history.Install) error {
	key := viewKey{r.Group, r.View.ID}
	v, known := c.views[key]
	if !known {
		v = &view{viewKey: key, members: r.View.Members, stays: make([]*stay, len(r.View.Members))}
		c.views[key], c.viewList = v, append(c.viewList, v)
	}
	rank, last := slices.Index(r.View.Members, p.Member), p.stays[r.Group]
	switch {
	case rank < 0:
		return violated(1, "%s installed %s, which it is not in", p, v)
	case !slices.Equal(v.members, r.View.Members):
		return violated(1, "%s has the members %v, but %v at %s", v, v.members, r.View.Members, p)
	case last != nil && last.view.id.Counter >= v.id.Counter:
		return violated(1, "%s installed %s after %s", p, v, last.view)
	}
	now := &stay{process: p, view: v, delivered: make([]int64, len(v.members)), deliveredAt: make([]time.Duration, len(v.members)), joining: at}
	if last != nil && !last.left {
		last.next, last.ended, now.previous, now.joining = v, at, last, last.joining
		c.ledger.changedView(p.Node, last.blocked, at, !known)
		c.recovery.installed(at)
	}
	if p.installedAt = at; c.eras.Faulted() {
		c.ledger.nodes[p.Node].noteInstall(at)
	}
	v.stays[rank], p.stays[r.Group] = now, now
	c.trial.Mark(p.Node, at, v.String())
	return nil
}

func (c *Checker) event(p *process, at time.Duration, r *history.Event) error {
	s := p.stays[r.Group]
	switch {
	case s == nil:
	case r.Event == wire.Joined:
		if r.Group != wire.Servers {
			c.ledger.joins = append(c.ledger.joins, at-s.joining)
		}
		s.joining = 0
	case r.Event == wire.Blocked:
		s.blocked = at
	case r.Event == wire.Suspected:
		c.suspicions = append(c.suspicions, suspicion{s, at})
		c.recovery.suspected(at, c.settlingTime())
	case r.Event == wire.Evicted:
		c.trial.Mark(p.Node, at, "evicted")
	case r.Event == wire.Left:
		return p.leave(s, at)
	}
	return nil
}

func (c *Checker) traffic(p *process, t history.Traffic) error {
	s := p.stays[t.Group]
	if s == nil || s.left {
		return violated(2, "%s had traffic in group %d while in no view of it", p, t.Group.Number())
	}
	for _, r := range t.Ranges {
		sender := slices.Index(s.view.members, r.Sender)
		switch {
		case r.Altered:
			return violated(2, "%s delivered an altered message from %s in %s", p, name(r.Sender), s.view)
		case sender < 0 || r.SentIn != s.view.id.Counter:
			return violated(2, "%s delivered in %s a message that %s sent in another view, %d", p, s.view, name(r.Sender), r.SentIn)
		case r.First < s.delivered[sender]:
			return violated(2, "%s delivered message %d of %s twice in %s", p, r.First, name(r.Sender), s.view)
		case r.First > s.delivered[sender]:
			return violated(4, "%s delivered message %d of %s in %s, where %d was due", p, r.First, name(r.Sender), s.view, s.delivered[sender])
		}
		s.delivered[sender], s.deliveredAt[sender] = r.First+r.Count, r.LastAt
		if c.config.QoS.Causal {
			s.noteStep(sender, r)
		}
	}
	s.sent, s.order = t.Sent, t.Order
	s.forgetCauses()
	return s.view.judgeCausality(false)
}

// told says that a stay's history is whole: no fault cut off its end.
func (c *Checker) told(s *stay) bool { return s.next != nil || s.left || c.running(s.process.Member) }

func (c *Checker) judgeView(v *view) error {
	// Those who go on together are compared with the first of them. Under nil
	// are those who end the trial in this view.
	first := map[*view]*stay{}
	for rank, s := range v.stays {
		if s == nil {
			continue
		}
		for sender, count := range s.delivered {
			if from := v.stays[sender]; count > 0 && (from == nil || count > from.sent && c.told(from)) {
				return violated(2, "%s delivered message %d of %s in %s, which was never sent", s.process, count-1, name(v.members[sender]), v)
			}
		}
		if err := c.judgeLeave(s, rank); err != nil {
			return err
		}
		if s.left || !c.told(s) {
			continue
		}
		if first[s.next] == nil {
			first[s.next] = s
		}
		other := first[s.next]
		switch same := slices.Equal(s.delivered, other.delivered); {
		case s.next != nil && !same:
			return violated(3, "%s and %s both went from %s to %s, having delivered %v and %v messages of its members",
				other.process, s.process, v, s.next, other.delivered, s.delivered)
		case s.next != nil && s.delivered[rank] != s.sent:
			return violated(3, "%s went on from %s having delivered %d of its own %d messages", s.process, v, s.delivered[rank], s.sent)
		case same && c.config.QoS.Total && s.order != other.order:
			return violated(5, "%s and %s delivered the messages of %s in different orders", other.process, s.process, v)
		}
	}
	return v.judgeCausality(true)
}

// judgeLeave rejects a member that left before its messages were stable. They may
// have arrived all the same, but it could not know that.
func (c *Checker) judgeLeave(s *stay, rank int) error {
	if !s.left || s.sent == 0 {
		return nil
	}
	for _, other := range s.view.stays {
		if other != nil && !other.left && c.told(other) && (other.delivered[rank] < s.sent || other.deliveredAt[rank] > s.ended) {
			return violated(10, "%s left %s before %s had delivered all its %d messages", s.process, s.view, other.process, s.sent)
		}
	}
	return nil
}

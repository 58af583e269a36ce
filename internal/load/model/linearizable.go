package model

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"
)

// This is the method of Gibbons and Korach (1997) for a register whose values are unique.
// A write, the cas operations that build on it one after the other, and the reads of
// their values form a chain. In any valid order, a chain's operations stand together and
// in a known order. So the history is linearizable exactly if the times allow that order
// within each chain, and no two chains must each come before the other.

const (
	// absent is the value of a key that does not exist. A write expects nothing, and a read writes nothing.
	absent, nothing = -1, -2

	always, never = time.Duration(math.MinInt64), time.Duration(math.MaxInt64)
	// mostShrunk bounds the accesses from which a witness is cut, since that takes their number squared.
	mostShrunk = 1000
)

// An access finds the value that it expects, and leaves the value that it writes.
// The one without an operation has made the key absent, before all others.
type access struct {
	op              *Operation
	expects, writes int
}

func (a access) called() time.Duration {
	if a.op == nil {
		return always
	}
	return a.op.Called()
}

func (a access) returned() time.Duration {
	switch {
	case a.op == nil:
		return always
	case a.op.Status == Unknown:
		return never // It may take effect at any later time, and after all others is as good as not at all.
	}
	return a.op.Returned()
}

// A version is one value of the key.
type version struct {
	update access
	// reads holds the read that returned first and the one that was called last. The others add no constraint.
	reads []access
	// happened says that the update succeeded, or that its value was seen.
	happened bool
	// next is the cas that replaced the value. If there is none, one with an unknown outcome may have, from doubtful on.
	next     *version
	doubtful time.Duration

	chain *chain
	// The value was written by the time that writtenBy returned, and not replaced before keptUntil was called.
	writtenBy, keptUntil access
}

func (v *version) addRead(read access) {
	if v.reads == nil {
		v.reads, v.happened = []access{read, read}, true
	}
	if read.returned() < v.reads[0].returned() {
		v.reads[0] = read
	}
	if read.called() > v.reads[1].called() {
		v.reads[1] = read
	}
}

// accesses lists those of a version, and of the rest of its chain.
func (v *version) accesses() (all []access) {
	for ; v != nil; v = v.next {
		all = append(append(all, v.update), v.reads...)
	}
	return all
}

// A chain must come before another if its first return is before the other's last call.
type chain struct {
	head                  *version
	firstReturn, lastCall time.Duration
}

// chains are those of one key.
type chains struct {
	versions map[int]*version
	all      []*chain
}

// linearize takes the updates in the order of their ids. If there is no valid order, it returns
// operations that show it, none of which can be left out.
func (h *History) linearize(accesses []access) (c chains, shown []*Operation) {
	c, conflict := h.chainsOf(accesses)
	if conflict == nil {
		return c, nil
	}
	conflict = slices.DeleteFunc(conflict, func(a access) bool { return a.op == nil })
	slices.SortFunc(conflict, func(a, b access) int {
		return cmp.Or(a.op.Request.MsgID-b.op.Request.MsgID, a.writes-b.writes)
	})
	conflict = slices.Compact(conflict)
	for before := 0; len(conflict) != before && len(conflict) <= mostShrunk; {
		before = len(conflict)
		for i := len(conflict) - 1; i >= 0; i-- {
			fewer := slices.Delete(slices.Clone(conflict), i, i+1)
			_, still := h.chainsOf(fewer)
			if still != nil {
				conflict = fewer
			}
		}
	}
	for _, a := range conflict {
		shown = append(shown, a.op)
	}
	return c, shown
}

// chainsOf returns accesses that cannot be ordered, if there are any. It also takes a part of a history:
// it then overlooks a read whose update is left out, and takes such a cas for a write.
func (h *History) chainsOf(accesses []access) (c chains, conflict []access) {
	c.versions = map[int]*version{absent: {update: access{nil, nothing, absent}, happened: true, doubtful: never}}
	for _, a := range accesses {
		h.step()
		if a.writes != nothing {
			c.versions[a.writes] = &version{update: a, happened: a.op.Status == Succeeded, doubtful: never}
		}
	}
	for _, a := range accesses {
		if a.writes == nothing && c.versions[a.expects] != nil {
			c.versions[a.expects].addRead(a)
		}
	}
	c.all = []*chain{{head: c.versions[absent]}}
	// A cas that happened shows that the one before it did too, so the later ones go first.
	for _, a := range slices.Backward(accesses) {
		h.step()
		v, before := c.versions[a.writes], c.versions[a.expects]
		switch {
		case v == nil:
		case before == nil:
			c.all = append(c.all, &chain{head: v})
		case !v.happened:
			before.doubtful = min(before.doubtful, a.called())
		case before.next != nil:
			return c, append(before.accesses(), v.accesses()...)
		default:
			before.next, before.happened = v, true
		}
	}
	for _, each := range c.all {
		if !each.follow() {
			return c, each.head.accesses()
		}
	}
	return c, c.overlap()
}

// follow sets the times of a chain and its versions. It says whether they allow the chain's own order.
func (c *chain) follow() bool {
	var versions []*version
	latest := c.head.update
	for v := c.head; v != nil; v = v.next {
		for _, a := range append([]access{v.update}, v.reads...) {
			if a.returned() < latest.called() {
				return false
			}
			if a.called() > latest.called() {
				latest = a
			}
		}
		v.chain, v.keptUntil, versions = c, latest, append(versions, v)
	}
	earliest := versions[len(versions)-1].update
	for _, v := range slices.Backward(versions) {
		for _, a := range append([]access{v.update}, v.reads...) {
			if a.returned() < earliest.returned() {
				earliest = a
			}
		}
		v.writtenBy = earliest
	}
	c.firstReturn, c.lastCall = earliest.returned(), latest.called()
	return true
}

// overlap finds two chains that must each come before the other. Any longer cycle has such a pair.
func (c chains) overlap() []access {
	slices.SortStableFunc(c.all, func(a, b *chain) int { return cmp.Compare(a.firstReturn, b.firstReturn) })
	// longest[i] has the latest last call among the chains up to i.
	longest := slices.Clone(c.all)
	for i := 1; i < len(c.all); i++ {
		this := c.all[i]
		earlier := sort.Search(i, func(j int) bool { return c.all[j].firstReturn >= this.lastCall })
		if earlier > 0 && longest[earlier-1].lastCall > this.firstReturn {
			return append(longest[earlier-1].head.accesses(), this.head.accesses()...)
		}
		if longest[i-1].lastCall >= this.lastCall {
			longest[i] = longest[i-1]
		}
	}
	return nil
}

// wrongRefusal finds a cas that was refused while the key certainly had the value that it expects.
// It judges each refusal by itself, so one concurrent write can excuse several.
func (c chains) wrongRefusal(refusals []access) []*Operation {
	slices.SortStableFunc(refusals, func(a, b access) int { return cmp.Compare(a.returned(), b.returned()) })
	waiting := slices.SortedFunc(slices.Values(c.all), func(a, b *chain) int { return cmp.Compare(a.head.update.called(), b.head.update.called()) })
	// Of the chains that may have begun, these two can begin latest. One of them may be the refusal's own.
	first, second := &chain{firstReturn: always}, &chain{firstReturn: always}
	for _, refusal := range refusals {
		end := refusal.returned()
		for ; len(waiting) > 0 && waiting[0].head.update.called() <= end; waiting = waiting[1:] {
			if waiting[0].firstReturn > second.firstReturn {
				second = waiting[0]
			}
			if second.firstReturn > first.firstReturn {
				first, second = second, first
			}
		}
		v := c.versions[refusal.expects]
		if v == nil || v.chain == nil || v.writtenBy.returned() >= refusal.called() {
			continue
		}
		other := first
		if other == v.chain {
			other = second
		}
		shown := []*Operation{v.update.op, v.writtenBy.op, refusal.op}
		switch {
		case v.keptUntil.called() > end:
			return append(shown, v.keptUntil.op)
		case v.next != nil && v.next.update.called() > end:
			return append(shown, v.next.update.op)
		case v.next == nil && v.doubtful > end && other.firstReturn < v.keptUntil.called():
			return append(shown, v.keptUntil.op)
		}
	}
	return nil
}

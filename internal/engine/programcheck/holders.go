package programcheck

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

// holders follows the roles that pass between nodes, such as leader.
type holders struct {
	// claims lists each role's holders, the latest last. A deposed leader may not know it yet.
	claims    map[string][]node.ID
	vacancies []*vacancy
	// history holds every claim and release, by role.
	history map[string][]meter.Claim[node.ID]
}

// A vacancy runs from a fault that struck a role's holder until another node holds the role.
type vacancy struct {
	role     string
	holder   node.ID
	from, to time.Duration
	// filled says that a successor came at to. If the holder came back first, to is set alone.
	filled bool
}

func (v *vacancy) open() bool { return v.to == 0 }

func (c *checker) Holder(role string) node.ID {
	for _, id := range slices.Backward(c.claims[program.RoleName(role)]) {
		if c.trial.Alive(id) {
			return id
		}
	}
	return 0
}

func (c *checker) release(id node.ID, event program.Event) {
	role := event.Text
	if slices.Contains(c.claims[role], id) {
		c.claims[role] = slices.DeleteFunc(c.claims[role], func(holder node.ID) bool { return holder == id })
		c.remember(id, event)
	}
}

func (c *checker) remember(id node.ID, event program.Event) {
	claim := meter.Claim[node.ID]{Node: id, Incarnation: c.trial.Incarnation(id), At: event.At, Leads: event.Kind == program.Holds}
	c.history[event.Text] = append(c.history[event.Text], claim)
}

// election measures the role called leader. If there is none, the other roles
// stand in for it: their changes add up, and the longest times count.
func (c *checker) election() *reports.Election {
	if len(c.history) == 0 {
		return nil
	}
	all := &reports.Election{Leader: int(c.Holder(node.RoleLeader))}
	for role, claims := range c.history {
		if role != node.RoleLeader && c.history[node.RoleLeader] != nil {
			continue
		}
		one := meter.Reigns(claims, c.eras, c.endedAt)
		all.Leaderless, all.TwoLeaders = max(all.Leaderless, one.Leaderless), max(all.TwoLeaders, one.TwoLeaders)
		all.LeaderChanges += one.LeaderChanges
	}
	return all
}

func (c *checker) claim(id node.ID, event program.Event) error {
	role := event.Text
	claims, known := c.claims[role]
	if !known && len(c.claims) == maxNames {
		return fmt.Errorf("claimed more than the limit of %d different roles", maxNames)
	}
	// A program may repeat its claim, which then says nothing new.
	if slices.Contains(claims, id) {
		return nil
	}
	c.claims[role] = append(claims, id)
	c.remember(id, event)
	c.trial.Mark(id, event.At, role)
	for _, v := range c.vacancies {
		if v.open() && v.role == role && (id != v.holder || c.serves(id)) {
			// A claim from before the fault shows that the fault struck a former holder.
			v.to, v.filled = max(event.At, v.from), event.At >= v.from
			c.paceProbes()
		}
	}
	return nil
}

// serves says that a node runs, and can talk with most of the running nodes of its kind.
func (c *checker) serves(id node.ID) bool {
	runs := func(id node.ID) bool { return c.trial.Alive(id) && !c.trial.Paused(id) }
	var peers, reached int
	for _, peer := range c.members {
		if peer.role != c.member(id).role || !runs(peer.id) {
			continue
		}
		if peers++; c.trial.Reaches(id, peer.id) && c.trial.Reaches(peer.id, id) {
			reached++
		}
	}
	return runs(id) && 2*reached > peers
}

func (c *checker) noteVacancies(f node.Fault) {
	for _, v := range c.vacancies {
		if v.open() && slices.Contains(c.claims[v.role], v.holder) && c.serves(v.holder) {
			v.to = f.At
		}
	}
	for role, claims := range c.claims {
		if len(claims) == 0 {
			continue
		}
		holder := claims[len(claims)-1]
		if !c.serves(holder) && !slices.ContainsFunc(c.vacancies, func(v *vacancy) bool { return v.open() && v.role == role }) {
			c.vacancies = append(c.vacancies, &vacancy{role: role, holder: holder, from: f.At})
		}
		c.claims[role] = slices.DeleteFunc(claims, func(id node.ID) bool { return !c.trial.Alive(id) })
	}
	c.paceProbes()
}

func (c *checker) paceProbes() {
	order := program.Relax
	if slices.ContainsFunc(c.vacancies, (*vacancy).open) {
		order = program.Hurry
	}
	for _, m := range c.members {
		c.trial.Input(m.id, []byte{byte(order)})
	}
}

// failover is that of the last fault which struck a holder. Of the roles that the
// fault left vacant, the slowest counts. It is nil unless all found a successor.
func (h *holders) failover() (longest *time.Duration) {
	for _, v := range h.vacancies {
		switch {
		case v.from != h.vacancies[len(h.vacancies)-1].from:
		case !v.filled:
			return nil
		case longest == nil || v.to-v.from > *longest:
			longest = new(v.to - v.from)
		}
	}
	return longest
}

// vacantFor measures an outage for programs that report no operations.
func (h *holders) vacantFor(from, to time.Duration) (length time.Duration, unrecovered bool) {
	for _, v := range h.vacancies {
		end := v.to
		if v.open() || end > to {
			end, unrecovered = to, unrecovered || v.from < to
		}
		length = max(length, end-max(v.from, from))
	}
	return length, unrecovered
}

package fault

import (
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// successorPrefix makes a fault wait until a role has changed hands, as in "crash new leader".
const successorPrefix = "new "

// Successor is the entry of [Target.Roles] for the next node that takes a role.
func Successor(role string) string { return successorPrefix + role }

func roleName(entry string) string { return strings.TrimPrefix(entry, successorPrefix) }

// succeededRoles lists the roles for whose next holder a fault waits.
func (f Fault) succeededRoles() (roles []string) {
	for _, entry := range f.roleEntries() {
		if entry != roleName(entry) {
			roles = append(roles, roleName(entry))
		}
	}
	return roles
}

// watchRoles notes who holds a role when a step falls due. A node that loses the role and takes it again is new.
func (t *Timeline) watchRoles() {
	for i, s := range t.pending {
		if s.due > t.config.Cluster.Now() {
			continue
		}
		for _, role := range s.succeededRoles() {
			if t.pending[i].formerHolders == nil {
				t.pending[i].formerHolders = map[string]node.ID{}
			}
			holder := t.config.Holder(role)
			_, noted := s.formerHolders[role]
			if !noted || holder == 0 {
				t.pending[i].formerHolders[role] = holder
			}
		}
	}
}

func (t *Timeline) rolesHeld(s step) bool {
	vacant := func(role string) bool { return t.config.Holder(role) == 0 }
	unchanged := func(role string) bool {
		former, noted := s.formerHolders[role]
		return !noted || former == t.config.Holder(role)
	}
	return !slices.ContainsFunc(s.Roles(), vacant) && !slices.ContainsFunc(s.succeededRoles(), unchanged)
}

// givesUp is the last time at which a step still waits for a role's holder.
func (s step) givesUp() time.Duration {
	if s.Until == 0 || s.due == Never || s.Every > 0 && s.repeats == 0 {
		return Never
	}
	return s.due + s.Until - s.At
}

// expired says that a step has waited for a role's holder until its time was up.
func (t *Timeline) expired(s step) bool {
	return t.config.Cluster.Now() > s.givesUp() && !t.rolesHeld(s)
}

// nextWatch is when a step that waits for a role begins to watch it, or gives up.
func (t *Timeline) nextWatch() time.Duration {
	next := Never
	for _, s := range t.pending {
		switch {
		case s.due > t.config.Cluster.Now() && len(s.Roles()) > 0:
			next = min(next, s.due)
		case s.givesUp() != Never && !t.rolesHeld(s):
			next = min(next, s.givesUp()+1)
		}
	}
	return next
}

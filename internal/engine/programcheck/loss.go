package programcheck

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/role"
)

// A program may take longestFlush from printing what it has buffered to its exit.
const longestFlush = 100 * time.Millisecond

// A Network has only its delay while programs set up. Here, loss stands for all its other settings.
type Network struct {
	// StartLoss turns those on.
	StartLoss func()
	// Lossy says that there are any.
	Lossy bool
}

// setUp follows the time before loss starts.
type setUp struct {
	network Network
	// lossless says that it lasts. lossAt is when it ended, or 0 if there was none.
	lossless bool
	lossAt   time.Duration
	// lastResult is the latest figure or operation, and measurer the node that gave it.
	lastResult time.Duration
	measurer   member
}

// SetsUp says that a layout's programs begin without loss, and that their checker starts it.
func SetsUp(layout role.Layout) bool { return !lossIsDue(newMembers(layout)) }

// lossIsDue says that all nodes are ready, or that one may be measuring. Set-up must not take in any measurement.
func lossIsDue(members []*member) bool {
	return slices.ContainsFunc(members, (*member).measures) || !slices.ContainsFunc(members, (*member).setsUp)
}

func (m *member) setsUp() bool { return !m.ready && (!m.started || m.role.Ready != nil) }

func (m *member) measures() bool {
	if !m.started || !m.role.EndsTrial {
		return false
	}
	if m.role.Ready == nil {
		return true
	}
	// A probe can succeed long after the measurement began, as when iperf3 flushes its log a second late.
	return len(m.role.Figures) > 0 && (m.ready || !m.role.Ready.IsEvent())
}

func (s *setUp) startLoss(at time.Duration) {
	if s.lossless {
		s.lossless, s.lossAt = false, at
		s.network.StartLoss()
	}
}

func (s *setUp) noteResult(m *member, at time.Duration) {
	if at >= s.lastResult {
		s.lastResult, s.measurer = at, *m
	}
}

// checkLoss refuses a trial whose results were all there when loss started, as when
// the line that shows readiness leaves a buffer together with them.
func (s *setUp) checkLoss(trialStart time.Duration) error {
	if !s.network.Lossy || s.lossAt == 0 || s.lastResult == 0 {
		return nil
	}
	without, with := s.lossAt-max(s.measurer.startedAt, trialStart), s.lastResult-s.lossAt
	if with > 0 && (with > longestFlush || with > without/10) {
		return nil
	}
	return fmt.Errorf("node %d (%s) measured a network that had only its delay, since loss and the other link settings start when all roles "+
		"are ready: let it become ready before it measures and flush that line, or remove ready from the role that ends the trial",
		s.measurer.id, s.measurer.role.Name)
}

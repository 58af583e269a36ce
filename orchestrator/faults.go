package orchestrator

import (
	"cmp"
	"syscall"
	"time"

	"github.com/lossybench/lossybench/internal/clock"
	"github.com/lossybench/lossybench/internal/control"
	"github.com/lossybench/lossybench/internal/link"
	"github.com/lossybench/lossybench/node"
)

// salvagePatience is the most that asking for a node's counts puts off its fault.
const salvagePatience = 100 * time.Millisecond

func (s *session) Salvage(ids []node.ID) {
	running := s.running(ids)
	s.readCPU(running, spanEnd)
	s.askEach(running, control.TypeCount)
	_, err := s.awaitUntil(s.ctx, running, clock.Now()+salvagePatience)
	s.failure = cmp.Or(s.failure, err)
}

func (s *session) Kill(id node.ID, silent bool) {
	if silent {
		s.fabric.Detach(int(id))
	}
	if p := s.nodes[id]; p != nil {
		p.killed, s.nodes[id] = true, nil
		p.signal(syscall.SIGKILL)
	}
}

func (s *session) Revive(id node.ID, incarnation int) error {
	// All that the last incarnation saved must be in before the next gets it.
	reaped := func() bool {
		for _, p := range s.incarnations {
			if p.id == id && !p.exited {
				return false
			}
		}
		return true
	}
	if err := s.hear(s.ctx, clock.Now()+setupPatience, reaped); err != nil {
		return err
	}
	ids := []node.ID{id}
	if err := s.spawn(s.ctx, ids, incarnation); err != nil {
		return err
	}
	if err := s.prepare(s.ctx, ids); err != nil {
		return err
	}
	s.readCPU(ids, spanStart)
	return nil
}

func (s *session) Rejoin(id node.ID) { s.askEach(s.running([]node.ID{id}), control.TypeStart) }

func (s *session) Pause(id node.ID)  { s.setPaused(id, true, syscall.SIGSTOP) }
func (s *session) Resume(id node.ID) { s.setPaused(id, false, syscall.SIGCONT) }

func (s *session) setPaused(id node.ID, paused bool, signal syscall.Signal) {
	if p := s.nodes[id]; p != nil {
		p.paused = paused
		p.signal(signal)
	}
}

func (s *session) Cut(from, to node.ID, cut bool) { s.fabric.Cut(int(from), int(to), cut) }

func (s *session) SetLink(from, to node.ID, model link.Model) {
	s.fabric.SetLink(int(from), int(to), model)
}

// Package sweep runs the cells of a scenario on this host, in interleaved
// rounds, and fills a result folder.
package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/base/keepawake"
	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/orchestrator"
)

// maxSimulatedLinks keeps the simulator within a gigabyte or two.
const maxSimulatedLinks = 2_000_000

// A Sweep is a scenario that this host can run. Its Cells are those of its
// shard, on the backend that they will really use, and its Timeout is the longest of theirs.
type Sweep struct {
	scenario.Scenario
	// Notes are what the user should know before it runs, one line each.
	Notes []string
	// Metrics are those that its workloads declare.
	Metrics []node.Metric
	// LowerPriority keeps nodes from starving the fabric. It starts off in
	// tests, which other work on the machine would starve in turn.
	LowerPriority bool
	// largestWorker is the memory that the largest virtual or simulated cell needs.
	largestWorker int64
	// withCommands names the workloads that start other programs.
	withCommands []string
	// firstTrial is the number of each cell's first trial, which is 0 without --only.
	firstTrial int
	// givenTimeout is 0 unless the user set one.
	givenTimeout time.Duration
}

// Prepare resolves a draft, and refuses all that can be refused before a node starts.
func Prepare(draft *scenario.Draft, workloads []node.Workload) (*Sweep, error) {
	resolved, err := draft.Resolve(workloads)
	if nodes, ok := errors.AsType[scenario.TooManyNodes](err); ok {
		unconnected := trial.Spec{Plan: node.Plan{Processes: int(nodes)}}
		err = errors.Join(err, fitsHost(transport.Settings{Name: "tcp"}, unconnected))
	}
	if err != nil {
		return nil, err
	}
	s := &Sweep{Scenario: *resolved, LowerPriority: !testing.Testing(), givenTimeout: resolved.Timeout}
	s.Notes = slices.Clone(s.Remarks)
	if s.Metrics, err = declaredMetrics(s.Cells); err != nil {
		return nil, err
	}
	if err := s.checkChosenMetrics(); err != nil {
		return nil, err
	}
	if err := s.chooseBackends(); err != nil {
		return nil, err
	}
	if err := keepawake.Check(); s.KeepAwake && err != nil {
		return nil, err
	}
	if err := s.checkCells(); err != nil {
		return nil, err
	}
	groups := s.Cells[len(s.Cells)-1].Group + 1
	if err := s.keepOnly(); err != nil {
		return nil, err
	}
	if s.Cells = slices.DeleteFunc(s.Cells, func(c scenario.Cell) bool { return !s.Shard.Holds(c) }); len(s.Cells) == 0 {
		s.notef("shard %d/%d has nothing to run: this sweep splits into %d shards at most", s.Shard.Index, s.Shard.Count, groups)
	}
	s.chooseJobs()
	if s.DryRun && slices.ContainsFunc(s.Cells, scenario.Cell.RunsPrograms) {
		s.notef("a dry run starts no program, so the estimate assumes that each trial of programs lasts until its timeout")
	}
	if s.comparesKills() {
		s.notef("warning: kill favours TCP: a reset tells TCP peers at once, while QUIC peers must time out. Use crash, which is silent on both transports")
	}
	return s, nil
}

func (s *Sweep) notef(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s *Sweep) chooseBackends() error {
	chosen := map[backend.Backend]backend.Backend{}
	for i, c := range s.Cells {
		if chosen[c.Backend] == "" {
			b, why, err := orchestrator.ChooseBackend(c.Backend)
			if err != nil {
				return err
			}
			chosen[c.Backend] = b
			if why != "" {
				s.notef("using the userspace network, since the kernel backend is not available: %s", why)
			}
		}
		s.Cells[i].Backend = chosen[c.Backend]
	}
	if auto := chosen[backend.Auto]; auto != "" && chosen[auto] != "" {
		return fmt.Errorf("--network lists both auto and %s, which are the same here", auto)
	}
	return nil
}

// checkCells gives each cell its timeout. It looks at all shards' cells, so that all get one verdict.
func (s *Sweep) checkCells() error {
	bySize := make([]*scenario.Cell, len(s.Cells))
	for i := range s.Cells {
		bySize[i] = &s.Cells[i]
	}
	// The largest cell is the likeliest to be refused, and the slowest to lay out.
	slices.SortStableFunc(bySize, func(a, b *scenario.Cell) int { return b.Nodes - a.Nodes })
	var spec trial.Spec
	var err error
	var delivery node.Delivery
	group := -1
	for _, c := range bySize {
		if c.Group != group || c.Delivery() != delivery {
			group, delivery = c.Group, c.Delivery()
			if spec, err = c.Layout(s.seedOf(0)); err != nil {
				return err
			}
			if spec.Roles().StartProcesses() && !slices.Contains(s.withCommands, c.Workload.Name) {
				s.withCommands = append(s.withCommands, c.Workload.Name)
			}
		}
		spec.WithoutTCP = c.WithoutTCP()
		c.Timeout = cmp.Or(s.givenTimeout, defaultTimeout(spec)+slack*c.ChaosLength())
		s.Timeout = max(s.Timeout, c.Timeout)
		if err := cmp.Or(s.checkBackend(*c, spec), c.CheckFaults(spec)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sweep) checkBackend(c scenario.Cell, spec trial.Spec) error {
	if err := spec.Programs.CheckUsers(); err != nil {
		return err
	}
	if err := spec.CheckBackend(c.Backend); err != nil {
		// The backend may stand in for one that does not work here.
		_, _, unavailable := orchestrator.ChooseBackend(backend.Kernel)
		return errors.Join(fmt.Errorf("--network %s cannot run %s: %w", c.Backend, c.Workload.Name, err), unavailable)
	}
	switch {
	case !c.Backend.HasPackets() && len(spec.Plan.Links) > maxSimulatedLinks:
		return fmt.Errorf("%s has %d links, more than the simulator's limit of %d", c, len(spec.Plan.Links), maxSimulatedLinks)
	case !c.Backend.HasPackets():
		return s.checkSimulated(spec)
	case !s.Shard.Holds(c):
		return nil
	case c.Backend.InVirtualTime():
		return s.checkVirtual(c, spec)
	}
	return cmp.Or(fitsHost(c.Transport, spec), c.Transport.Check(c.Backend))
}

func (s *Sweep) comparesKills() bool {
	resets := map[bool]bool{}
	for _, c := range s.Cells {
		if c.Kills() && c.Backend.ResetsAfterKill() {
			resets[!c.Transport.OverQUIC() && !c.Delivery().Lossy] = true
		}
	}
	return len(resets) == 2
}

// seedOf depends on no cell, so that all meet the same topologies and
// initiators. Warm-up trials have negative numbers.
func (s *Sweep) seedOf(number int) uint64 { return seed.Derive(s.Seed, "trial", number) }

package sweep

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/reports"
)

const trialInName = "/trial-"

// trialName is the path of a trial's trace, capture and qlogs within their folders.
func trialName(c scenario.Cell, number int) string {
	return folderName(c) + trialInName + strconv.Itoa(number)
}

// NameOf names a stored trial, and returns the manifest of its cell. The name is
// empty for a trial of a shard from before trials had names.
func NameOf(run *reports.Run, t *reports.Trial) (string, reports.Manifest) {
	key := t.Key()
	for _, m := range run.Manifests {
		index := slices.IndexFunc(m.Cells, func(c reports.Cell) bool {
			return c.Workload == t.Workload && c.Nodes == t.Nodes && c.Key() == key
		})
		switch {
		case index < 0:
		case t.Name != "" || m.Shard != nil:
			return t.Name, m
		default:
			c := scenario.Cell{Index: index, Nodes: t.Nodes}
			c.Workload.Name, c.Transport.Name = t.Workload, t.Transport
			return trialName(c, t.Number), m
		}
	}
	return t.Name, run.Manifests[0]
}

// keepOnly narrows the sweep to the trial that --only names, if any.
func (s *Sweep) keepOnly() error {
	if s.Only == "" {
		return nil
	}
	digits := s.Only[strings.LastIndex(s.Only, "-")+1:]
	number, err := strconv.ParseUint(digits, 10, 31)
	index := slices.IndexFunc(s.Cells, func(c scenario.Cell) bool { return trialName(c, int(number)) == s.Only })
	if err != nil || index < 0 {
		return fmt.Errorf("--only: this sweep has no trial named %.80q: its names run from %s to %s",
			s.Only, trialName(s.Cells[0], 0), trialName(s.Cells[len(s.Cells)-1], s.Trials-1))
	}
	s.Cells, s.firstTrial, s.Trials = s.Cells[index:index+1], int(number), 1
	if s.Replay == nil {
		return nil
	}
	if err := s.replay(&s.Cells[0]); err != nil {
		return fmt.Errorf("--replay: %w", err)
	}
	return nil
}

// replay gives a cell the faults of --replay, which its backend has not seen yet.
func (s *Sweep) replay(c *scenario.Cell) (err error) {
	seed := s.seedOf(c.SeedNumber(s.firstTrial))
	if *c, err = c.Replaying(s.Replay, seed); err != nil {
		return err
	}
	spec, err := c.Spec(seed)
	if err != nil {
		return err
	}
	return s.checkBackend(*c, spec)
}

// Package search finds the value of a setting at which conditions stop holding, or at
// which two cells change places.
//
// Each value is put on a side by its own trials alone, at a fixed series of looks. The
// risks of all looks at all values add up to 5%. So a bracket, which is two values on
// different sides, is right with 95% confidence, whatever the shape of the response.
package search

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/sweep"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// A Search is a sweep that grows. It is the [sweep.Guide] of its session.
type Search struct {
	Sweep *sweep.Sweep
	// Say, if set, is told of each look.
	Say func(string)

	// record is also the sweep's, so that the manifest has it.
	record    *reports.Search
	scale     scale
	draft     *scenario.Draft
	workloads []node.Workload
	// metric and rivals are what a search with By compares.
	metric summary.Metric
	rivals []string
}

// Prepare refuses all that can be refused before a node starts. A search that is
// resumed is asked with its Values.
func Prepare(asked reports.Search, draft *scenario.Draft, workloads []node.Workload) (*Search, error) {
	scale, err := parseScale(asked.Range)
	if err != nil {
		return nil, fmt.Errorf("--vary %s: %w", asked.Key, err)
	}
	s := &Search{record: &asked, scale: scale, draft: draft, workloads: workloads}
	if asked.Values == nil {
		for _, value := range scale.spread(firstScan) {
			asked.Values = append(asked.Values, scale.text(value))
		}
	}
	if s.Sweep, err = s.layOut(); err != nil {
		return nil, err
	}
	s.Sweep.Search, asked.Outcome = s.record, reports.SearchUnfinished
	switch least := len(s.Sweep.Cells) * trialsAt(1); {
	case s.Sweep.Only != "" || s.Sweep.Shard.Count > 1 || s.Sweep.DryRun:
		return nil, errors.New("a search chooses its own trials, so take only, shard and dry-run out of its scenario")
	case asked.Budget < least:
		return nil, fmt.Errorf("--budget must be at least %d, for a first look at %d values", least, len(asked.Values))
	case asked.By != "":
		return s, s.chooseRivals()
	case len(s.Sweep.Conditions) == 0:
		return nil, errors.New("say what to search for: --expect 'p99 < 300ms' finds where that stops holding, and --by transport finds where two transports change places")
	}
	return s, nil
}

// width is the number of cells that each value has.
func (s *Search) width() int {
	if s.record.By == "" {
		return 1
	}
	return 2
}

// layOut makes the sweep of all values so far. Its cells are in the order of the values.
func (s *Search) layOut() (*sweep.Sweep, error) {
	key, by := s.record.Key, s.record.By
	laidOut, err := sweep.Prepare(s.draft.Varying(key, s.record.Values), s.workloads)
	if err != nil {
		return nil, err
	}
	cells := laidOut.Cells
	ofFirst := slices.DeleteFunc(slices.Clone(cells), func(c scenario.Cell) bool { return c.Searched > 0 })
	axes := differences(ofFirst)
	others := slices.DeleteFunc(slices.Clone(axes), func(axis string) bool { return axis == by })
	switch {
	case len(others) > 0:
		return nil, fmt.Errorf("%s has several values: give it one, and search once for each", others[0])
	case by != "" && (len(axes) == 0 || len(ofFirst) != 2):
		return nil, fmt.Errorf("--by %s needs exactly two values of %[1]s, as in --transport tls,quic --by transport", by)
	case len(cells) != s.width()*len(s.record.Values):
		return nil, fmt.Errorf("--vary %s: the values %s do not each make a cell of their own for everything in the search", key, strings.Join(s.record.Values, ", "))
	}
	return laidOut, nil
}

// differences names the axes on which some cells differ.
func differences(cells []scenario.Cell) (axes []string) {
	for _, c := range cells {
		for _, setting := range c.Varying {
			differs := slices.ContainsFunc(cells, func(other scenario.Cell) bool {
				return !slices.Contains([]string{"", setting.Value}, valueOn(other, setting.Key))
			})
			if differs && !slices.Contains(axes, setting.Key) {
				axes = append(axes, setting.Key)
			}
		}
	}
	return axes
}

func valueOn(c scenario.Cell, axis string) string {
	for _, setting := range c.Varying {
		if setting.Key == axis {
			return setting.Value
		}
	}
	return ""
}

func (s *Search) chooseRivals() error {
	chosen, err := summary.Select(s.Sweep.Table.Metric, s.Sweep.Metrics)
	switch {
	case err != nil:
		return fmt.Errorf("--metric: %w", err)
	case len(chosen) > 1:
		return errors.New("--by compares one --metric, not a list")
	case chosen[0].IsRate():
		return fmt.Errorf("--by cannot bound %s closely enough: compare a count, such as false-suspicions", chosen[0])
	}
	s.metric, s.record.Metric = chosen[0], chosen[0].String()
	for _, c := range s.Sweep.Cells[:2] {
		s.rivals = append(s.rivals, summary.Label([]summary.Setting{{Name: s.record.By, Text: valueOn(c, s.record.By)}}))
	}
	return nil
}

// A probe is a point with its cells, which hold the trials of its complete looks.
type probe struct {
	point
	cells []*summary.Cell
}

// probes judges each value, and lists them in rising order.
func (s *Search) probes(trials []reports.Trial) []probe {
	byCell := map[string][]reports.Trial{}
	for _, t := range trials {
		byCell[t.Key()] = append(byCell[t.Key()], t)
	}
	var all []probe
	for cells := range slices.Chunk(s.Sweep.Cells, s.width()) {
		var p probe
		p.value, _ = strconv.ParseFloat(strings.TrimSuffix(s.record.Values[len(all)], s.scale.unit), 64)
		for _, c := range cells {
			p.cells = append(p.cells, summary.NewCell(c.Record(), byCell[c.Record().Key()], s.Sweep.Metrics...))
		}
		fewest := min(len(p.cells[0].Trials), len(p.cells[len(cells)-1].Trials))
		for trialsAt(p.looks+1) <= fewest {
			p.looks++
		}
		for i, c := range p.cells {
			p.cells[i] = c.Keeping(func(t *reports.Trial) bool { return t.Number < trialsAt(p.looks) })
		}
		p.side = s.judge(p)
		all = append(all, p)
	}
	slices.SortFunc(all, func(a, b probe) int { return cmp.Compare(a.value, b.value) })
	return all
}

func (s *Search) judge(p probe) side {
	first := p.cells[0]
	switch {
	case p.looks == 0:
		return undecided
	case s.record.By == "":
		return byMajority(len(first.Trials)-first.Unmet, len(first.Trials), riskAt(p.looks))
	default:
		return byOrder(first, p.cells[1], s.metric, riskAt(p.looks))
	}
}

func (s *Search) planOf(probes []probe) plan {
	p := plan{scale: s.scale, within: s.record.Within}
	for _, at := range probes {
		p.points = append(p.points, at.point)
	}
	return p
}

// Next implements [sweep.Guide]. It also brings the answer up to date.
func (s *Search) Next(stored []reports.Trial) (sweep.Batch, error) {
	probes := s.probes(stored)
	value, goesOn := s.planOf(probes).next()
	looks, held := 0, 0
	text := s.scale.text(value)
	index := slices.Index(s.record.Values, text)
	if index >= 0 {
		looks = probeAt(probes, value).looks
	}
	for _, p := range probes {
		held += s.width() * trialsAt(p.looks)
	}
	isSpent := goesOn && held+s.width()*(trialsAt(looks+1)-trialsAt(looks)) > s.record.Budget
	s.answer(probes, goesOn, isSpent)
	if !goesOn || isSpent {
		return sweep.Batch{}, nil
	}
	if index < 0 {
		index = len(s.record.Values)
		s.record.Values = append(s.record.Values, text)
		grown, err := s.layOut()
		if err != nil {
			s.record.Values = s.record.Values[:index]
			return sweep.Batch{}, fmt.Errorf("%w. To try only some values, give the range a step", err)
		}
		s.Sweep.Cells = append(s.Sweep.Cells, grown.Cells[len(s.Sweep.Cells):]...)
		s.Sweep.Record, s.Sweep.Timeout = grown.Record, grown.Timeout
	}
	if s.Say != nil {
		s.Say(fmt.Sprintf("%s: trials %d to %d", s.setting(value), trialsAt(looks)+1, trialsAt(looks+1)))
	}
	return sweep.Batch{Cells: s.Sweep.Cells[index*s.width():][:s.width()], Trials: trialsAt(looks + 1)}, nil
}

func probeAt(probes []probe, value float64) probe {
	return probes[slices.IndexFunc(probes, func(p probe) bool { return p.value == value })]
}

package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/compare"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// mostFoldedRows bounds the tables that no headline leads to. Later comparisons have only their outcome.
const mostFoldedRows = 1000

// findings is what each axis of a sweep changes, with the largest effect first.
type findings struct {
	Headlines []headline
	// Differences are the comparisons behind the headlines, Others the others
	// that show a difference, and Rest those that show none.
	Differences, Others, Rest []comparison
}

// A headline is one sentence on an axis. Anchor leads to its comparison, if it has one.
type headline struct{ Axis, Claim, Evidence, Anchor string }

// An effect is the findings on one metric for two values of an axis, over all cells.
type effect struct {
	axis     string
	metric   summary.Metric
	findings []compare.Finding
	// size is the factor of the larger side's typical win, or 0 if neither side has one.
	size float64
}

func findingsOf(run *reports.Run, s *summary.Summary, chosen summary.Selection) (all findings) {
	var effects []effect
	for _, axis := range s.Axes {
		effects = append(effects, effectsOf(run, s, chosen, axis)...)
	}
	slices.SortStableFunc(effects, func(a, b effect) int { return cmp.Compare(b.size, a.size) })
	told := map[string][]string{}
	var shownRows, foldedRows int
	for i, e := range effects {
		c := newComparison(e)
		if e.size > 0 && len(told[e.axis]) < headlinesOf(s, e.axis) && !slices.Contains(told[e.axis], e.pair()) {
			told[e.axis] = append(told[e.axis], e.pair())
			shownRows += len(e.findings)
			c.Anchor = fmt.Sprint("finding-", i+1)
			all.Headlines = append(all.Headlines, e.headline(c))
			all.Differences = append(all.Differences, c.withTables(e, shownRows > openFindings))
			continue
		}
		foldedRows += len(e.findings)
		if foldedRows <= mostFoldedRows {
			c = c.withTables(e, false)
		}
		if len(e.differences()) > 0 {
			all.Others = append(all.Others, c)
		} else {
			all.Rest = append(all.Rest, c)
		}
	}
	for _, axis := range s.Axes {
		if told[axis] == nil {
			all.Headlines = append(all.Headlines, withoutEffect(axis, where(effects, func(e effect) bool { return e.axis == axis })))
		}
	}
	return all
}

// headlinesOf covers all pairs of three words. Of numbers, one pair shows the trend.
func headlinesOf(s *summary.Summary, axis string) int {
	hasWord := slices.ContainsFunc(s.Cells, func(c *summary.Cell) bool {
		setting, has := summary.Find(c.Settings, axis)
		return has && !setting.Numeric
	})
	if hasWord {
		return 3
	}
	return 1
}

// A measure is a metric, and the cells in which it is worth comparing.
type measure struct {
	metrics string
	applies func(*summary.Cell) bool
}

// measures starts with the outage where there are faults. After the median latency go the mean where
// packets are lost, the throughput where a load runs as fast as it can, and a load's failover.
func measures(s *summary.Summary, chosen summary.Selection) []measure {
	everywhere := func(*summary.Cell) bool { return true }
	if !chosen.IsDefault() {
		var each []measure
		for _, m := range chosen {
			each = append(each, measure{m.String(), everywhere})
		}
		return each
	}
	// The default is the latency, or the figures of programs that have none. After a repair it would repeat the outage.
	latency := ""
	if slices.ContainsFunc(s.Cells, func(c *summary.Cell) bool { return c.CountsFromRepair(summary.Latency) }) {
		latency = summary.Latency.String()
	}
	all := []measure{
		{summary.Outage.String(), func(c *summary.Cell) bool { return len(c.Schedule) > 0 }},
		{latency, everywhere},
		{summary.Mean.String(), func(c *summary.Cell) bool { return c.Link.Loss > 0 }},
		{summary.Throughput.String(), func(c *summary.Cell) bool {
			return c.Loads > 0 && c.Has(summary.Throughput) && !c.Has(summary.OfferedRate)
		}},
		{summary.Failover.String(), func(c *summary.Cell) bool { return c.Loads > 0 && c.Has(summary.Failover) }},
		{summary.Goodput.String(), func(c *summary.Cell) bool { return c.FirstFlows() != nil }},
		{summary.Jain.String(), func(c *summary.Cell) bool { return c.FirstFlows() != nil }},
	}
	if !slices.ContainsFunc(s.Cells, hasOutage) {
		return all[1:]
	}
	return all
}

// hasOutage is false for results that were stored before outages were measured.
func hasOutage(c *summary.Cell) bool { return c.OK > 0 && c.Has(summary.Outage) }

func effectsOf(run *reports.Run, s *summary.Summary, chosen summary.Selection, axis string) (effects []effect) {
	cells := map[string]*summary.Cell{}
	for _, c := range s.Cells {
		cells[c.Key()] = c
	}
	declared := summary.Declared(run)
	for _, measure := range measures(s, chosen) {
		if !slices.ContainsFunc(s.Cells, measure.applies) {
			continue
		}
		compared, err := compare.Within(run, compare.Options{Metric: measure.metrics, By: axis})
		if err != nil {
			continue // No two cells along this axis have the metric.
		}
		applying := where(compared.Findings, func(f compare.Finding) bool {
			return measure.applies(cells[f.Base.Cell.Key()]) || measure.applies(cells[f.Other.Cell.Key()])
		})
		for _, alike := range groupBy(applying, func(f compare.Finding) string { return f.Base.Name + "\n" + f.Other.Name + "\n" + f.Metric }) {
			metrics, err := summary.Select(alike[0].Metric, declared)
			if err != nil {
				continue
			}
			e := effect{axis: axis, metric: metrics[0], findings: namedBy(axis, alike)}
			// By default the outage speaks for the cells whose latency leaves out a fault's length.
			misleads := func(f compare.Finding) bool {
				return cells[f.Base.Cell.Key()].CountsFromRepair(e.metric) || cells[f.Other.Cell.Key()].CountsFromRepair(e.metric)
			}
			if wins := e.leadingWins(); len(wins) > 0 && (!chosen.IsDefault() || !misleads(typical(wins))) {
				e.size = factor(typical(wins))
			}
			effects = append(effects, e)
		}
	}
	return effects
}

// namedBy writes the sides as a cell's label would, as in loss=1%.
func namedBy(axis string, alike []compare.Finding) []compare.Finding {
	for i := range alike {
		for _, side := range []*compare.Side{&alike[i].Base, &alike[i].Other} {
			side.Name = summary.Label([]summary.Setting{{Name: axis, Text: side.Name}})
		}
	}
	return alike
}

func (e effect) pair() string {
	return e.findings[0].Other.Name + " against " + e.findings[0].Base.Name
}

// differences groups the findings that show one by their verdict.
func (e effect) differences() [][]compare.Finding {
	differing := where(e.findings, func(f compare.Finding) bool {
		return f.Winner() != "" || f.Verdict == compare.Higher || f.Verdict == compare.Lower
	})
	return groupBy(differing, func(f compare.Finding) string { return string(f.Verdict) })
}

// leadingWins are those of the side that wins more often, or else by more.
func (e effect) leadingWins() []compare.Finding {
	sides := e.differences()
	if len(sides) == 0 {
		return nil
	}
	return slices.MaxFunc(sides, func(a, b []compare.Finding) int {
		return cmp.Or(len(a)-len(b), cmp.Compare(factor(typical(a)), factor(typical(b))))
	})
}

// typical is the win of the median size, or the smaller of the middle two.
func typical(wins []compare.Finding) compare.Finding {
	bySize := slices.SortedStableFunc(slices.Values(wins), func(a, b compare.Finding) int { return cmp.Compare(factor(a), factor(b)) })
	return bySize[(len(bySize)-1)/2]
}

func (e effect) headline(c comparison) headline {
	wins := e.leadingWins()
	f := typical(wins)
	first, second := f.Other, f.Base
	if f.Verdict == compare.Worse || f.Verdict == compare.Lower {
		first, second = second, first
	}
	evidence := fmt.Sprintf("The %s is %s against %s", e.metric.Title(), e.metric.Format(first.Value), e.metric.Format(second.Value))
	if len(e.findings) > 1 {
		evidence += " in a typical cell. " + c.Outcome
	} else {
		evidence += "."
	}
	var deciding, caveats []string
	for _, win := range wins {
		for _, setting := range win.Deciding {
			name, _, _ := strings.Cut(setting, " (")
			deciding = appendNew(deciding, name)
		}
		caveats = append(caveats, win.Caveats...)
	}
	if len(deciding) > 0 {
		evidence += " It can depend on " + strings.Join(deciding, ", ") + "."
	}
	if len(e.findings) == 1 && len(caveats) > 0 {
		evidence += " It has a caveat."
	}
	claim := e.claim(first.Name, second.Name)
	if len(wins) < len(e.findings) {
		claim += fmt.Sprintf(" in %d of %d cells", len(wins), len(e.findings))
	}
	return headline{Axis: e.axis, Claim: claim + ".", Evidence: evidence, Anchor: c.Anchor}
}

// claim is as in "ring recovers 2.01× as fast as bully".
func (e effect) claim(first, second string) string {
	times := change(e.size)
	switch m := e.metric; {
	case m.Better() == "":
		return fmt.Sprintf("%s has a higher %s than %s", first, m.Name(), second)
	case math.IsInf(e.size, 1):
		return fmt.Sprintf("%s is better than %s", first, second)
	case m == summary.Outage || m == summary.Failover:
		return fmt.Sprintf("%s recovers %s as fast as %s", first, times, second)
	case m == summary.Latency || m == summary.Mean || m == summary.Throughput || m.IsPercentile():
		return fmt.Sprintf("%s is %s as fast as %s", first, times, second)
	default:
		return fmt.Sprintf("%s has a better %s than %s, by %s", first, m.Name(), second, times)
	}
}

// withoutEffect tells a lack of differences from a lack of verdicts.
func withoutEffect(axis string, effects []effect) headline {
	var all []compare.Finding
	var metrics []string
	for _, e := range effects {
		all, metrics = append(all, e.findings...), appendNew(metrics, e.metric.Title())
	}
	if len(all) == 0 {
		return headline{Axis: axis, Claim: "Nothing was compared.", Evidence: "No two measured cells differ in this alone."}
	}
	h := headline{Axis: axis, Claim: "There is no verdict."}
	if slices.ContainsFunc(all, func(f compare.Finding) bool { return f.Verdict == compare.NoDifference }) {
		h.Claim = "No difference is shown."
	}
	var counts []string
	for _, alike := range groupBy(all, func(f compare.Finding) string { return string(f.Verdict) }) {
		counts = append(counts, fmt.Sprintf("%s in %d", alike[0].Verdict, len(alike)))
	}
	h.Evidence = fmt.Sprintf("%s (%s): %s.", summary.Plural(len(all), "comparison"), strings.Join(metrics, ", "), strings.Join(counts, "; "))
	return h
}

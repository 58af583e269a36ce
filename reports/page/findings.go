package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/reports"
	"github.com/lossybench/lossybench/reports/compare"
	"github.com/lossybench/lossybench/reports/internal/summary"
	"github.com/lossybench/lossybench/reports/internal/texttable"
)

const (
	// openFindings is as many as are shown unfolded, so that the plots stay near the top.
	openFindings = 12
	// leadingWins is as many of each side's wins as stand for a folded comparison.
	leadingWins = 4
	// A bar's scale, in percent of its width, runs from one end to the other.
	barMiddle, barReach = 50.0, 46.0
)

// A transportComparison is two transports' findings on one metric, over all cells.
type transportComparison struct {
	Base, Other, Metric string
	// Outcome says who won how often.
	Outcome string
	// Shown is every cell, or else the widest wins, with every cell in Folded.
	Shown, Folded findingTable
	// Deciding names the parameters that the outcome depends on.
	Deciding string
	Caveats  []string
}

// A findingTable is what layout/findings.html shows.
type findingTable struct {
	Base, Other string
	Rows        []finding
}

// A finding is one cell of a comparison.
type finding struct {
	Label, Winner, Verdict, Values, Change, Certainty string
	// Notes holds the numbers of its caveats.
	Notes string
	Bar   *bar
}

// A bar is a ratio and its interval on a logarithmic scale with 1 in the middle.
type bar struct{ Low, At, High float64 }

// transportComparisons compares the transports, and leads with the outage where there are
// faults. After the median latency go the mean where packets are lost, the
// throughput where a load runs as fast as it can, and a load's failover.
func transportComparisons(run *reports.Run, s *summary.Summary, chosen summary.Selection) []transportComparison {
	cells := map[string]*summary.Cell{}
	for _, c := range s.Cells {
		cells[c.Key()] = c
	}
	var all []transportComparison
	rows := 0
	add := func(m summary.Metric, applies func(*summary.Cell) bool) {
		if !slices.ContainsFunc(s.Cells, applies) {
			return
		}
		comparison, err := compare.Within(run, compare.Options{Metric: m.String()})
		if err != nil {
			return // The run has no two transports with this metric.
		}
		findings := where(comparison.Findings, func(f compare.Finding) bool { return applies(cells[f.Base.Cell.Key()]) })
		for _, pair := range groupBy(findings, func(f compare.Finding) string { return f.Base.Name + "\n" + f.Other.Name }) {
			rows += len(pair)
			all = append(all, newTransportComparison(m, pair, rows > openFindings))
		}
	}
	if chosen.IsDefault() && slices.ContainsFunc(s.Cells, hasOutage) {
		add(summary.Outage, func(c *summary.Cell) bool { return len(c.Schedule) > 0 })
	}
	for _, m := range chosen {
		add(m, func(*summary.Cell) bool { return true })
	}
	if chosen.IsDefault() {
		add(summary.Mean, func(c *summary.Cell) bool { return c.Link.Loss > 0 })
		add(summary.Throughput, func(c *summary.Cell) bool { return c.Loads > 0 && !c.Has(summary.OfferedRate) })
		add(summary.Failover, func(c *summary.Cell) bool { return c.Loads > 0 && c.Has(summary.Failover) })
	}
	return all
}

// hasOutage is false for results that were stored before outages were measured.
func hasOutage(c *summary.Cell) bool { return c.OK > 0 && c.Has(summary.Outage) }

func newTransportComparison(m summary.Metric, findings []compare.Finding, folded bool) transportComparison {
	c := transportComparison{Base: findings[0].Base.Name, Other: findings[0].Other.Name, Metric: m.Title(), Outcome: outcome(findings)}
	var deciding []string
	for _, f := range findings {
		for _, setting := range f.Deciding {
			deciding = appendNew(deciding, setting)
		}
	}
	c.Deciding = strings.Join(deciding, ", ")
	if listed := findings[:min(mostRows, len(findings))]; folded {
		c.Shown, c.Folded = c.table(m, widestWins(findings)), c.table(m, listed)
	} else {
		c.Shown = c.table(m, listed)
	}
	return c
}

func widestWins(findings []compare.Finding) []compare.Finding {
	var widest []compare.Finding
	for _, wins := range groupBy(where(findings, func(f compare.Finding) bool { return f.Winner() != "" }), compare.Finding.Winner) {
		slices.SortStableFunc(wins, func(a, b compare.Finding) int { return cmp.Compare(factor(b), factor(a)) })
		widest = append(widest, wins[:min(leadingWins, len(wins))]...)
	}
	return widest
}

// factor is the size of a win, which reads the same from either side.
func factor(f compare.Finding) float64 { return max(f.Ratio, 1/f.Ratio) }

// table adds the findings' caveats to the comparison's.
func (c *transportComparison) table(m summary.Metric, findings []compare.Finding) findingTable {
	table, reach := findingTable{Base: c.Base, Other: c.Other}, widestRatio(findings)
	for _, f := range findings {
		row := finding{
			Label: f.Label, Winner: f.Winner(), Verdict: string(f.Verdict),
			Values: m.Format(f.Other.Value) + " against " + m.Format(f.Base.Value),
		}
		if f.Exact {
			row.Change, row.Certainty = change(f.Ratio), texttable.Exact
		}
		if !math.IsNaN(f.Low) {
			row.Change = change(f.Ratio)
			row.Certainty = fmt.Sprintf("%s to %s, %s", change(f.Low), change(f.High), chance(f.P))
			row.Bar = newBar(f, reach)
		}
		var notes []string
		for _, caveat := range f.Caveats {
			c.Caveats = appendNew(c.Caveats, caveat)
			notes = append(notes, fmt.Sprint(slices.Index(c.Caveats, caveat)+1))
		}
		row.Notes = strings.Join(notes, ",")
		table.Rows = append(table.Rows, row)
	}
	return table
}

// outcome is as in "quic is better in 2 of 3 cells, by 1.12× to 1.40×; no difference shown in 1."
func outcome(findings []compare.Finding) string {
	var clauses []string
	for _, verdict := range []compare.Verdict{compare.Better, compare.Worse, compare.Higher, compare.Lower, compare.NoDifference, compare.Undecided, compare.NotJudged} {
		alike := where(findings, func(f compare.Finding) bool { return f.Verdict == verdict })
		if len(alike) == 0 {
			continue
		}
		places := fmt.Sprint(len(alike))
		if len(clauses) == 0 {
			places += " of " + summary.Plural(len(findings), "cell")
		}
		if verdict == compare.NotJudged && !slices.ContainsFunc(alike, func(f compare.Finding) bool { return !f.HostBound }) {
			places += " (host-bound)"
		}
		if winner := alike[0].Winner(); winner != "" {
			clauses = append(clauses, fmt.Sprintf("%s is better in %s, %s", winner, places, margins(alike)))
		} else if verdict == compare.Higher || verdict == compare.Lower {
			clauses = append(clauses, fmt.Sprintf("%s is %s in %s, %s", alike[0].Other.Name, verdict, places, margins(alike)))
		} else {
			clauses = append(clauses, fmt.Sprintf("%s in %s", verdict, places))
		}
	}
	return strings.Join(clauses, "; ") + "."
}

// margins gives the least and the greatest of some wins, and says how many are in doubt.
func margins(wins []compare.Finding) string {
	var factors []float64
	for _, f := range wins {
		factors = append(factors, factor(f))
	}
	text := "by " + strings.Join(slices.Compact([]string{change(slices.Min(factors)), change(slices.Max(factors))}), " to ")
	if doubtful := where(wins, func(f compare.Finding) bool { return len(f.Caveats) > 0 }); len(doubtful) > 0 {
		text += fmt.Sprintf(" (%d with a caveat)", len(doubtful))
	}
	return text
}

// change writes a ratio with enough digits to tell it from 1.
func change(ratio float64) string {
	switch distance := math.Abs(ratio - 1); {
	case math.IsInf(ratio, 1):
		return "∞"
	case ratio >= 10:
		return fmt.Sprintf("%.0f×", ratio)
	case ratio < 0.1:
		return fmt.Sprintf("%.2g×", ratio)
	case distance < 0.05:
		return fmt.Sprintf("%.3f×", ratio)
	default:
		return fmt.Sprintf("%.2f×", ratio)
	}
}

func chance(p float64) string {
	if p < 0.001 {
		return "p < 0.001"
	}
	return fmt.Sprintf("p = %.3f", p)
}

// widestRatio is the logarithm of the finite bound that lies furthest from 1. It
// has a floor, so that a trifling difference does not fill the bar.
func widestRatio(findings []compare.Finding) float64 {
	reach := math.Log(1.25)
	for _, f := range findings {
		for _, bound := range []float64{f.Low, f.Ratio, f.High} {
			if bound > 0 && !math.IsInf(bound, 1) {
				reach = max(reach, math.Abs(math.Log(bound)))
			}
		}
	}
	return reach
}

func newBar(f compare.Finding, reach float64) *bar {
	if math.IsNaN(f.Low + f.Ratio + f.High) {
		return nil
	}
	place := func(ratio float64) float64 { return tenths(min(max(barMiddle+barReach*math.Log(ratio)/reach, 0), 100)) }
	return &bar{place(f.Low), place(f.Ratio), place(f.High)}
}

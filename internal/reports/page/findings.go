package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/reports/compare"
	"github.com/lossybench/lossybench/internal/reports/summary"
	"github.com/lossybench/lossybench/internal/reports/texttable"
)

const (
	// openFindings is as many as are shown unfolded, so that the plots stay near the top.
	openFindings = 12
	// shownWins is as many of each side's wins as stand for a folded comparison.
	shownWins = 4
	// A bar's scale, in percent of its width, runs from one end to the other.
	barMiddle, barReach = 50.0, 46.0
)

// A comparison is what layout/comparison.html shows of an effect.
type comparison struct {
	Title, Anchor string
	// Outcome says who won how often.
	Outcome string
	// Shown is every cell, or else the widest wins, with every cell in Folded.
	Shown, Folded findingTable
	// Notes are the caveats, and the settings that can decide a finding.
	Notes []string
}

// A findingTable is what layout/findings.html shows.
type findingTable struct {
	Rows []finding
}

// A finding is one cell of a comparison.
type finding struct {
	Label, Winner, Verdict, Values, Change, Certainty string
	// Notes holds the numbers of its notes.
	Notes string
	Bar   *bar
}

// A bar is a ratio and its interval on a logarithmic scale with 1 in the middle.
type bar struct{ Low, At, High float64 }

func newComparison(e effect) comparison {
	return comparison{Title: e.pair() + ": " + e.metric.Title(), Outcome: outcome(e.findings)}
}

// withTables shows every cell, or only the widest wins if it is to be folded.
func (c comparison) withTables(e effect, folded bool) comparison {
	listed := e.findings[:min(mostRows, len(e.findings))]
	if folded {
		c.Shown, c.Folded = c.table(e, widestWins(e.findings)), c.table(e, listed)
	} else {
		c.Shown = c.table(e, listed)
	}
	return c
}

func widestWins(findings []compare.Finding) []compare.Finding {
	var widest []compare.Finding
	for _, wins := range groupBy(where(findings, func(f compare.Finding) bool { return f.Winner() != "" }), compare.Finding.Winner) {
		slices.SortStableFunc(wins, func(a, b compare.Finding) int { return cmp.Compare(factor(b), factor(a)) })
		widest = append(widest, wins[:min(shownWins, len(wins))]...)
	}
	return widest
}

// factor is the size of a win, which reads the same from either side.
func factor(f compare.Finding) float64 { return max(f.Ratio, 1/f.Ratio) }

// table adds the findings' notes to the comparison's.
func (c *comparison) table(e effect, findings []compare.Finding) findingTable {
	m, reach := e.metric, widestRatio(findings)
	var table findingTable
	for _, f := range findings {
		row := finding{
			Label: f.Label, Winner: f.Winner(), Verdict: string(f.Verdict),
			Values: m.Format(f.Other.Value) + " against " + m.Format(f.Base.Value),
		}
		if f.Exact {
			row.Change, row.Certainty = change(f.Ratio), texttable.Exact
			f.Low, f.High = f.Ratio, f.Ratio
			row.Bar = newBar(f, reach)
		} else if !math.IsNaN(f.Low) {
			row.Change = change(f.Ratio)
			row.Certainty = fmt.Sprintf("%s to %s, %s", change(f.Low), change(f.High), chance(f.P))
			row.Bar = newBar(f, reach)
		}
		var notes []string
		note := func(text string) {
			c.Notes = appendNew(c.Notes, text)
			notes = append(notes, fmt.Sprint(slices.Index(c.Notes, text)+1))
		}
		for _, caveat := range f.Caveats {
			note("Caveat: " + caveat)
		}
		for _, setting := range f.Deciding {
			note("This can depend on " + setting)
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

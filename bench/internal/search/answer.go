package search

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
	"github.com/lossybench/lossybench/internal/reports/texttable"
)

// answer states what the probes show, and no more.
func (s *Search) answer(probes []probe, goesOn, isSpent bool) {
	r, p := s.record, s.planOf(probes)
	r.Low, r.High, r.Answer = "", "", nil
	say := func(format string, args ...any) { r.Answer = append(r.Answer, fmt.Sprintf(format, args...)) }
	brackets, open := p.brackets(), undecidedOf(p.points)
	shown := slices.DeleteFunc(slices.Clone(p.points), func(at point) bool { return !at.side.isShown() })
	// decisive holds the points that the answer rests on.
	decisive := p.points
	r.Outcome = reports.SearchInconclusive
	switch {
	case len(brackets) > 0:
		bracket := brackets[0]
		low, high := bracket[0], bracket[len(bracket)-1]
		decisive, open = []point{low, high}, undecidedOf(bracket)
		r.Low, r.High = s.scale.text(low.value), s.scale.text(high.value)
		say("A boundary lies between %s and %s, with 95%% confidence.", s.setting(low.value), r.High)
		say("At %s, %s. At %s, %s.", r.Low, s.claim(low.side), r.High, s.claim(high.side))
		if p.isNarrow(bracket) {
			r.Outcome, open = reports.SearchFound, nil
		}
		if !p.isNarrow(bracket) {
			say("That bracket is wider than %.4g%%.", 100*r.Within)
		} else if !p.isClose(bracket) {
			say("The range has no other value between them, since its step is %s.", s.scale.text(s.scale.step))
		}
	case len(shown) > 0 && len(open) == 0 && !goesOn:
		r.Outcome = reports.SearchNoBoundary
		say("No boundary was found in %s=%s. At %s, %s.", r.Key, r.Range, s.list(shown), s.claim(shown[0].side))
	case len(shown) > 0:
		say("No boundary is shown in %s=%s. At %s, %s.", r.Key, r.Range, s.list(shown), s.claim(shown[0].side))
	default:
		say("No boundary is shown in %s=%s, since no value is on either side of one.", r.Key, r.Range)
	}
	equal := slices.DeleteFunc(slices.Clone(p.points), func(at point) bool { return at.side != level })
	if len(equal) > 0 {
		say("At %s, %s.", s.list(equal), s.claim(level))
	}
	if len(open) > 0 {
		say("The trials do not decide %s.", s.list(open))
	}
	doubts := slices.Concat(s.reversals(brackets), s.doubts(probes, decisive))
	if len(doubts) > 0 {
		r.Outcome, r.Answer = reports.SearchInconclusive, append(r.Answer, doubts...)
	}
	if isSpent {
		say("The budget of %d trials allows no further look. To go on, resume the search with a larger --budget.", r.Budget)
	} else if goesOn {
		r.Outcome = reports.SearchUnfinished
		say("The search has not finished.")
	}
}

func (s *Search) setting(value float64) string { return s.record.Key + "=" + s.scale.text(value) }

func (s *Search) list(points []point) string {
	var texts []string
	for _, at := range points {
		texts = append(texts, s.scale.text(at.value))
	}
	return strings.Join(texts, ", ")
}

func (s *Search) claim(of side) string {
	var conditions []string
	for _, c := range s.Sweep.Conditions {
		conditions = append(conditions, c.Text)
	}
	switch {
	case of == level:
		return fmt.Sprintf("neither %s nor %s has the lower %s", s.rivals[0], s.rivals[1], s.metric.Title())
	case s.record.By != "":
		return fmt.Sprintf("%s has the lower %s", s.rivals[of-near], s.metric.Title())
	case of == near:
		return "most trials meet " + strings.Join(conditions, " and ")
	default:
		return "most trials miss " + strings.Join(conditions, " or ")
	}
}

func (s *Search) reversals(brackets [][]point) (lines []string) {
	for _, b := range brackets[min(1, len(brackets)):] {
		lines = append(lines, fmt.Sprintf("The response is not monotonic: another boundary lies between %s and %s. Search that range by itself.",
			s.setting(b[0].value), s.scale.text(b[len(b)-1].value)))
	}
	return lines
}

// doubts names each reason to think that something other than the setting made the answer.
func (s *Search) doubts(probes []probe, decisive []point) (lines []string) {
	figures := []summary.Metric{s.metric}
	if s.record.By == "" {
		figures = nil
		for _, c := range s.Sweep.Conditions {
			figures = append(figures, c.Metric)
		}
	}
	doubt := func(among []point, applies func(*summary.Cell) bool, text string) {
		where := slices.DeleteFunc(slices.Clone(among), func(at point) bool { return !slices.ContainsFunc(probeAt(probes, at.value).cells, applies) })
		if len(where) > 0 {
			lines = append(lines, fmt.Sprintf("At %s, %s.", s.list(where), text))
		}
	}
	all := s.planOf(probes).points
	doubt(all, func(c *summary.Cell) bool { return c.Violations > 0 }, "trials broke a safety property")
	doubt(decisive, func(c *summary.Cell) bool { return c.Errors > 0 }, "trials ended in an error")
	if slices.ContainsFunc(figures, summary.Metric.DependsOnHost) {
		// As in a comparison, one stall of the host can decide a mean or a percentile over all trials.
		isPooled := s.record.By != "" && !s.metric.IsMedian()
		doubt(decisive, func(c *summary.Cell) bool { return 10*c.HostBound > len(c.Trials) || isPooled && c.HostBound > 0 },
			"trials were host-bound, so the answer may describe this machine and not the system")
	}
	for _, m := range slices.Compact(figures) {
		doubt(decisive, func(c *summary.Cell) bool { return s.lacks(c, m) }, fmt.Sprintf("trials ended ok without measuring %s", m))
	}
	return lines
}

func (s *Search) lacks(c *summary.Cell, m summary.Metric) bool {
	if s.record.By != "" && m.IsPercentile() {
		m = summary.Mean // The trials are pooled, so one need not be long enough alone.
	}
	return slices.ContainsFunc(c.Trials, func(t *reports.Trial) bool {
		_, measured := m.Of(t)
		return t.Status == reports.StatusOK && !measured
	})
}

// Write shows each value with its verdict, and then the answer.
func (s *Search) Write(w io.Writer, run *reports.Run) error {
	t := texttable.Table{Title: "The values that were tried", Labels: 1,
		Columns: slices.Concat([]string{s.record.Key, "trials", "met"}, s.rivals, []string{"failed", "host-bound", "verdict"})}
	for _, p := range s.probes(run.Trials) {
		first := p.cells[0]
		row := []string{s.scale.text(p.value), strconv.Itoa(len(first.Trials)), strconv.Itoa(len(first.Trials) - first.Unmet)}
		failed, hostBound := 0, 0
		for _, c := range p.cells {
			failed, hostBound = failed+c.Failed(), hostBound+c.HostBound
			if s.record.By != "" {
				row[2] = texttable.Blank
				row = append(row, s.metric.Format(c.Value(s.metric)))
			}
		}
		t.Rows = append(t.Rows, append(row, unlessZero(failed), unlessZero(hostBound), s.verdict(p.side)))
	}
	var d texttable.Document
	for _, shared := range summary.Of(run).Common {
		d.Header = append(d.Header, shared.String())
	}
	d.Add(t)
	d.Notes = s.record.Answer
	return d.WriteText(w)
}

func (s *Search) verdict(of side) string {
	switch {
	case of == undecided:
		return "undecided"
	case of == level:
		return "neither is lower"
	case s.record.By != "":
		return s.rivals[of-near] + " is lower"
	case of == near:
		return "most meet"
	default:
		return "most miss"
	}
}

func unlessZero(count int) string {
	if count == 0 {
		return texttable.Blank
	}
	return strconv.Itoa(count)
}

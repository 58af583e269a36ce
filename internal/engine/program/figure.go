package program

import (
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/engine/role"
)

// surroundings is as much of a line, on each side of a capture, as can belong to its number.
const surroundings = 32

// A FigureReader finds one figure in a program's output.
type FigureReader struct {
	name, unit string
	pattern    *regexp.Regexp
	// lead and trail are the fixed text on each side of the pattern's group. The
	// user has seen it, so it is no part of the number.
	lead, trail string
	// These find more of the number, before and after a capture.
	earlierPart, laterPart *regexp.Regexp
}

// NewFigureReader takes a figure whose regex the scenario's reader has checked.
func NewFigureReader(f role.Figure) *FigureReader {
	r := &FigureReader{
		name: f.Name, unit: f.Unit, pattern: regexp.MustCompile(f.Regex),
		earlierPart: regexp.MustCompile(`(?:\d[.,:'’_hm\x{a0}\x{202f}]|\d[eE][-+]|(?:^|[\s=:])[-.])$`),
		laterPart:   regexp.MustCompile(`^(?:[.,:'’_\x{a0}\x{202f}]|[eE][-+]?)\d`),
	}
	if strings.HasSuffix(f.Name, "_ns") {
		r.unit = cmp.Or(r.unit, "ns")
	}
	whole, _ := syntax.Parse(f.Regex, syntax.Perl)
	group := slices.IndexFunc(whole.Sub, func(part *syntax.Regexp) bool { return part.Op == syntax.OpCapture })
	if whole.Op != syntax.OpConcat || group < 0 {
		return r
	}
	if group > 0 && whole.Sub[group-1].Op == syntax.OpLiteral {
		r.lead = string(whole.Sub[group-1].Rune)
	}
	for _, part := range whole.Sub[group+1:] {
		if part.Op == syntax.OpLiteral {
			r.trail = string(part.Rune)
		}
		if r.trail != "" || !matchesSpace(part) {
			break
		}
	}
	return r
}

func matchesSpace(part *syntax.Regexp) bool {
	matched, _ := regexp.MatchString(`^(?:`+part.String()+`)$`, " ")
	return matched
}

// Read gives the event for a line's last match, if it has one.
func (r *FigureReader) Read(line []byte) (_ Event, found bool) {
	matches := r.pattern.FindAllSubmatchIndex(line, -1)
	if matches == nil || matches[len(matches)-1][2] < 0 {
		return Event{}, false
	}
	from, to := matches[len(matches)-1][2], matches[len(matches)-1][3]
	before, capture, after := string(line[max(from-surroundings, 0):from]), string(line[from:to]), string(line[to:min(to+surroundings, len(line))])
	value, err := units.ParsePrinted(capture, r.unit)
	if err == nil {
		err = r.checkWhole(before, capture, after)
	}
	if err != nil {
		return Event{Kind: Malformed, Text: fmt.Sprintf("printed %.150q for the figure %s: %v", before+capture+after, r.name, err)}, true
	}
	return Event{Kind: Metric, Text: r.name, Value: value}, true
}

// checkWhole refuses a capture that would have another value with the text around it.
func (r *FigureReader) checkWhole(before, capture, after string) error {
	first, last := capture[:1], capture[len(capture)-1:]
	previous, next := before[max(len(before)-1, 0):], after[:min(len(after), 1)]
	cutBefore := isDigit(first) && (isDigit(previous) || r.lead == "" && r.earlierPart.MatchString(before))
	cutAfter := last != " " && isDigit(next) || isDigit(last) && !strings.HasPrefix(r.trail, next) && r.laterPart.MatchString(after)
	if cutBefore || cutAfter {
		return fmt.Errorf("the regex captures only %q of the number: capture all of it, or write the separator beside the group", capture)
	}
	rest := units.LeadingUnit(capture, after)
	if rest == "" {
		return nil
	}
	unit := strings.TrimSpace(rest)
	if r.unit == "" && strings.HasPrefix(strings.ToLower(strings.TrimSpace(r.trail)), strings.ToLower(unit)) {
		return nil // The regex allows only this unit, and the figure claims no other.
	}
	number := strings.TrimRightFunc(capture, unicode.IsLetter)
	without, _ := units.ParsePrinted("1"+capture[len(number):], r.unit)
	with, err := units.ParsePrinted("1"+capture[len(number):]+rest, r.unit)
	if err != nil || with != without {
		return fmt.Errorf("the regex cuts off the unit %q: capture it with the number, and give the figure a unit to convert it to", unit)
	}
	return nil
}

func isDigit(text string) bool { return len(text) == 1 && text >= "0" && text <= "9" }

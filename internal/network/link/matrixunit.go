package link

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/lossybench/lossybench/internal/base/textfile"
)

const (
	defaultUnit = "ms"
	unitAdvice  = "put the line '# unit: ms' at the top of the file, with s, ms, us or ns"
	// plainWords may stand in a heading, and are known to be no unit.
	plainWords = "from to source destination src dst dest origin target sender receiver region regions site sites city cities " +
		"location locations node nodes host hosts server servers zone zones dc datacenter name id index unnamed 0 " +
		"rtt rtts round trip trips roundtrip latency latencies delay delays ping time times one way oneway owd " +
		"avg average mean median p50 value in"
	// unitLikeWords in a note are a reason to ask for the unit.
	unitLikeWords = "unit units seconds secs microseconds micros usec usecs μs µs nanoseconds nanos nsec nsecs"
)

// unitWords gives the spellings of each suffix of a Go duration.
var unitWords = []struct{ suffix, short, long string }{
	{"s", `s|secs?`, "seconds"},
	{"ms", `ms|msecs?`, "milliseconds"},
	{"us", `(?-i:us)|µs|[uµ]secs?`, "microseconds"},
	{"ns", `(?-i:ns)|nsecs?`, "nanoseconds"},
}

// unitPatterns match "RTT (s)", "rtt_us" or "in seconds", but neither "Region(s)" nor
// "in US regions". They are compiled on first use, since initialisers run in every node.
var unitPatterns = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	const (
		before = `(^|(?:^|\s)[(\[]|\bin |[,:] |(?:rtts?|latency|latencies|delays?|times?|ping|trips?|owd|way|avg|mean|median)(?:[ _(\[]| ?/ ?))`
		after  = `\s*(?:$|[)\],.;:(])`
	)
	for _, unit := range unitWords {
		patterns = append(patterns, regexp.MustCompile(`(?im)`+before+`(?:(?:`+unit.short+`)`+after+`|`+unit.long+`\b)`))
	}
	return patterns
})

// cutUnits returns the units that a text names, and the rest of the text.
func cutUnits(text string) (units []string, rest string) {
	rest = norm.NFKC.String(text)
	for i, pattern := range unitPatterns() {
		if pattern.MatchString(rest) {
			units = append(units, unitWords[i].suffix)
			rest = pattern.ReplaceAllString(rest, "$1 ")
		}
	}
	return units, rest
}

// unit is that of the entries that have none, or empty if the file names none. Only
// the heading and a line such as "# unit: ms" state it for certain.
func (s *sheet) unit() (unit string, doubt error) {
	stated, _ := cutUnits(s.heading)
	if !isUnderstood(s.heading) {
		doubt = fmt.Errorf("the heading %.60q is not understood, and could name a unit: %s", s.heading, unitAdvice)
	}
	var mentioned []string
	var mention error
	for _, note := range s.notes {
		text := strings.Join(note.Filled(), "\n")
		named, rest := cutUnits(text)
		isUnitLine := slices.Contains([]string{"unit", "units"}, strings.Join(textfile.Words(rest), " "))
		namesOnlyDefault := slices.Equal(named, []string{defaultUnit})
		switch {
		case isUnitLine && named != nil:
			stated, doubt = append(stated, named...), nil
		case !namesOnlyDefault && (named != nil || textfile.HasWord(text, strings.Fields(unitLikeWords)...)):
			mention = fmt.Errorf("line %d, %.60q, speaks of a unit, but does not state that of the table: %s", note.Line, textfile.Tidy(text), unitAdvice)
		}
		mentioned = append(mentioned, named...)
	}
	stated = slices.Compact(stated)
	switch len(stated) {
	case 0:
		// A stored run took the unit from any note.
		return cmp.Or(mentioned...), cmp.Or(mention, doubt)
	case 1:
		return stated[0], doubt
	}
	return stated[0], fmt.Errorf("the file states two units, %s and %s: keep one", stated[0], stated[1])
}

func isUnderstood(heading string) bool {
	_, rest := cutUnits(heading)
	words := textfile.Words(strings.ReplaceAll(rest, "(s)", ""))
	return !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(strings.Fields(plainWords), word) })
}

// checkKind compares what the file calls its times with how they are read.
func (s *sheet) checkKind(oneWay bool) error {
	text := s.heading
	for _, note := range s.notes {
		text += " " + strings.Join(note.Cells, " ")
	}
	saysOneWay := textfile.HasWord(text, "oneway", "owd") || strings.Contains(strings.Join(textfile.Words(text), " "), "one way")
	saysRoundTrip := textfile.HasWord(text, "rtt", "rtts", "roundtrip", "trip", "trips")
	switch {
	case !oneWay && saysOneWay && !textfile.HasWord(s.heading, "rtt", "roundtrip", "trip"):
		return errors.New("the file speaks of one-way delays: add --matrix-one-way, or write rtt as the heading of round trips")
	case oneWay && saysRoundTrip && !saysOneWay:
		return errors.New("the file speaks of round trips: leave out --matrix-one-way, or write one-way as the heading of one-way delays")
	}
	return nil
}

func isBlank(cell string) bool {
	return slices.Contains([]string{"", "-", "–", "—", "n/a", "#n/a", "na", "nan", "null"}, strings.ToLower(cell))
}

func bareNumber(cell string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.Replace(norm.NFKC.String(cell), ",", ".", 1), 64)
	return number, err == nil
}

// sizeOf reads a cell without regard to its file. It is negative unless the cell is a time.
func sizeOf(cell string) float64 {
	number, bare := bareNumber(cell)
	if bare && number >= 0 {
		return number
	}
	delay, err := ParseDelay(strings.Replace(norm.NFKC.String(cell), ",", ".", 1))
	if err != nil {
		return -1
	}
	return delay.Seconds() * 1000
}

func isTime(cell string) bool { return cell != "" && sizeOf(cell) >= 0 }

func isName(cell string) bool { return !isBlank(cell) && !isTime(cell) }

// markIn finds a cell's point or comma, and says whether it could as well
// group thousands, as in 1,234.
func markIn(cell string) (mark string, mayGroup bool) {
	at := strings.IndexAny(cell, ".,")
	if at < 0 {
		return "", false
	}
	after := cell[at+1:]
	digits := len(after) - len(strings.TrimLeft(after, "0123456789"))
	return cell[at : at+1], digits == 3 && at >= 1 && at <= 3 && cell[0] != '0'
}

// decimalMark is the one that the first telling entry uses, or else the one that
// goes with the separator; it is empty if nothing tells.
func (s *sheet) decimalMark() string {
	for _, e := range s.entries {
		mark, mayGroup := markIn(e.text)
		if mark != "" && !mayGroup {
			return mark
		}
	}
	if s.separator == ';' {
		return ""
	}
	return "."
}

// parseEntry reads a time, whose own unit wins over the file's.
func parseEntry(cell, unit, decimalMark string) (time.Duration, error) {
	text := norm.NFKC.String(cell)
	mark, mayGroup := markIn(text)
	if mayGroup && mark != decimalMark {
		return 0, fmt.Errorf("%q could have decimals or thousands: write it with fewer or more decimals, or without the %q", cell, mark)
	}
	number, bare := bareNumber(text)
	if bare {
		text = strconv.FormatFloat(number, 'f', -1, 64) + cmp.Or(unit, defaultUnit)
	}
	delay, err := ParseDelay(strings.Replace(text, ",", ".", 1))
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a time from 0 to one hour: write it like 12.5 or 12.5ms", cell)
	}
	return delay, nil
}

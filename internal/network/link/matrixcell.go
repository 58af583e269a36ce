package link

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/lossybench/lossybench/internal/base/textfile"
)

// A numberFormat is how one matrix file writes its round trips.
type numberFormat struct {
	decimalMark string
	// unit is a suffix of a Go duration.
	unit string
}

func isBlank(cell string) bool {
	return slices.Contains([]string{"", "-", "–", "—", "n/a", "#n/a", "na", "nan", "null"}, strings.ToLower(cell))
}

func saysOneWay(caption string) bool {
	return textfile.HasWord(caption, "oneway", "owd") || textfile.HasWord(caption, "one") && textfile.HasWord(caption, "way")
}

func saysRoundTrip(caption string) bool {
	return textfile.HasWord(caption, "rtt", "rtts", "roundtrip", "trip", "trips")
}

// unitIn finds the unit that captions give, as in "RTT (s)", "rtt_us" or "in
// seconds". It is not misled by "Region(s)" or "in US regions".
func unitIn(captions []string) (string, error) {
	const (
		before = `(?:^|(?:^|\s)[(\[]|\bin |[,:] |(?:rtts?|latency|latencies|delays?|times?|ping|trips?|owd|way|avg|mean|median)(?:[ _(\[]| ?/ ?))`
		after  = `\s*(?:$|[)\],.;:(])`
	)
	text := norm.NFKC.String(strings.Join(captions, "\n"))
	found := ""
	for _, unit := range []struct{ suffix, short, long string }{
		{"s", `s|secs?`, "seconds"},
		{"ms", `ms|msecs?`, "milliseconds"},
		{"us", `(?-i:us)|µs|[uµ]secs?`, "microseconds"},
		{"ns", `(?-i:ns)|nsecs?`, "nanoseconds"},
	} {
		if !regexp.MustCompile(`(?im)` + before + `(?:(?:` + unit.short + `)` + after + `|` + unit.long + `\b)`).MatchString(text) {
			continue
		}
		if found != "" {
			return "", fmt.Errorf("the text around the table gives two units, %s and %s: keep only the unit of the round trips", found, unit.suffix)
		}
		found = unit.suffix
	}
	return cmp.Or(found, "ms"), nil
}

func startsWithDigit(cell string) bool { return filled(cell) && cell[0] >= '0' && cell[0] <= '9' }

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

// decimalMark is the one that the first telling cell uses, or else the one that
// goes with the separator; it is empty if nothing tells. Times are in the
// columns after the first and before end.
func (s sheet) decimalMark(end int) string {
	for _, r := range s.rows {
		for _, cell := range r.cells[1:min(len(r.cells), end)] {
			if mark, mayGroup := markIn(cell); mark != "" && !mayGroup && startsWithDigit(cell) {
				return mark
			}
		}
	}
	if s.separator == ';' {
		return ""
	}
	return "."
}

// narrow turns a full-width character, as an East Asian keyboard types it, into ASCII.
func narrow(r rune) rune {
	if '！' <= r && r <= '～' {
		return r - '！' + '!'
	}
	return r
}

// parseRoundTrip reads a cell, whose own unit wins over the file's.
func (f numberFormat) parseRoundTrip(cell string) (time.Duration, error) {
	if isBlank(cell) {
		return Blank, nil
	}
	cell = strings.Map(narrow, cell)
	if mark, mayGroup := markIn(cell); mayGroup && mark != f.decimalMark {
		return 0, fmt.Errorf("%q could have decimals or thousands: write it with fewer or more decimals, or without the %q", cell, mark)
	}
	text := strings.Replace(cell, ",", ".", 1)
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		text = strconv.FormatFloat(number, 'f', -1, 64) + f.unit
	}
	roundTrip, err := parseDelay(text)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a round trip from 0 to one hour: write it like 12.5 or 12.5ms", cell)
	}
	return roundTrip, nil
}

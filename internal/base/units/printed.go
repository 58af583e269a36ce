package units

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

// A dimension is what a unit measures.
type dimension int

const (
	unknown dimension = iota
	// multiple is a prefix without a unit, as in "1.2k".
	multiple
	timeSpan
	information
)

// A printedUnit is a unit as programs spell it. Unlike in a scenario, case tells bits from bytes.
type printedUnit struct {
	dimension
	// size is in nanoseconds or in bits, and leaves out the prefix, which is a power of 1000 or 1024.
	size   float64
	power  int
	binary bool
	// per is the unit after a slash, if any.
	per string
}

var printedPatterns = sync.OnceValue(func() (p struct{ quantity, information, commaGroups, decimalComma, following *regexp.Regexp }) {
	p.quantity = regexp.MustCompile(`^([-+]?[\d.,]*\d\.?(?:[eE][-+]?\d+)?)[\s\p{Zs}]*(.*)$`)
	p.information = regexp.MustCompile(`^(?:([kKmMgGtT])(i?))?(B|b|(?i:bytes?|bits?)|)$`)
	p.commaGroups = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?$`)
	p.decimalComma = regexp.MustCompile(`^[-+]?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+),\d+$`)
	p.following = regexp.MustCompile(`^([\t\p{Zs}]*)(\pL+(?:/\pL+)?)(\s*[=:]|\s+\d)?`)
	return p
})

// timeUnit is 0 for any other word.
func timeUnit(word string) time.Duration {
	if len(word) > 2 {
		word = strings.TrimSuffix(strings.ToLower(word), "s") + "s"
	}
	switch word {
	case "ns", "nsecs", "nanoseconds":
		return time.Nanosecond
	case "us", "µs", "μs", "usecs", "µsecs", "microseconds":
		return time.Microsecond
	case "ms", "msecs", "millis", "milliseconds":
		return time.Millisecond
	case "s", "secs", "seconds":
		return time.Second
	case "m", "mins", "minutes":
		return time.Minute
	case "h", "hours":
		return time.Hour
	}
	return 0
}

func parsePrintedUnit(text string) printedUnit {
	if strings.HasSuffix(strings.ToLower(text), "bps") {
		text = text[:len(text)-len("ps")] + "/s"
	}
	name, per, _ := strings.Cut(text, "/")
	if timeUnit(per) != 0 {
		per = timeUnit(per).String()
	}
	if timeUnit(name) != 0 {
		return printedUnit{dimension: timeSpan, size: float64(timeUnit(name)), per: per}
	}
	parts := printedPatterns().information.FindStringSubmatch(name)
	if parts == nil || name == "" {
		return printedUnit{size: 1, per: per}
	}
	u := printedUnit{dimension: information, size: 1, binary: parts[2] != "", per: per}
	if parts[1] != "" {
		u.power = 1 + strings.Index("kmgt", strings.ToLower(parts[1]))
	}
	switch base := parts[3]; {
	case base == "":
		u.dimension = multiple
	case base == "B" || strings.HasPrefix(strings.ToLower(base), "byte"):
		u.size = 8
	}
	return u
}

// ParsePrinted reads a number that a program printed, such as "1.20s" or "3.5k", and converts it to a
// unit. Programs disagree on whether a KB is 1000 or 1024 bytes, so it is 1024 if that unit is binary.
func ParsePrinted(text, unit string) (float64, error) {
	text = strings.TrimSpace(text)
	parts := printedPatterns().quantity.FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%.60q is not a number", text)
	}
	number, err := parsePrintedNumber(parts[1])
	if err != nil || parts[2] == "" || parts[2] == unit {
		return number, err
	}
	from, to := parsePrintedUnit(parts[2]), parsePrintedUnit(unit)
	// A time of several parts, such as 1m30s.
	if length, err := time.ParseDuration(text); err == nil && from.dimension == unknown {
		number, from = float64(length), printedUnit{dimension: timeSpan, size: 1}
	}
	// An unknown unit such as kops may have a prefix of its own.
	if from.dimension == multiple && (to.dimension == information || to.dimension == unknown && strings.IndexAny(unit, "kKMG") != 0) {
		from.dimension, from.size = to.dimension, to.size
	} else if from.dimension == unknown {
		return 0, fmt.Errorf("%.60q is not a number with a known unit", text)
	}
	if unit == "" && from.dimension != unknown {
		return 0, fmt.Errorf("%q has a unit, so give the figure a unit to convert it to", text)
	}
	if from.dimension != to.dimension || from.per != "" && to.per != "" && from.per != to.per {
		return 0, fmt.Errorf("%q cannot be converted to %s", text, unit)
	}
	value := number * from.scale(to.binary) / to.scale(to.binary)
	if math.IsInf(value, 0) {
		return 0, fmt.Errorf("%.60q is too large", text)
	}
	return value, nil
}

func (u printedUnit) scale(binary bool) float64 {
	if binary || u.binary {
		return u.size * math.Pow(1024, float64(u.power))
	}
	return u.size * math.Pow(1000, float64(u.power))
}

// parsePrintedNumber takes a comma for what it can only be: a separator of thousands, or a decimal point.
func parsePrintedNumber(text string) (float64, error) {
	grouped, decimal := printedPatterns().commaGroups.MatchString(text), printedPatterns().decimalComma.MatchString(text)
	plain := text
	switch {
	case grouped && decimal:
		return 0, fmt.Errorf("the comma in %q could separate thousands or decimals: run the program with LC_ALL=C, or pass its output through tr", text)
	case grouped:
		plain = strings.ReplaceAll(text, ",", "")
	case decimal:
		plain = strings.NewReplacer(".", "", ",", ".").Replace(text)
	}
	number, err := strconv.ParseFloat(plain, 64)
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%.60q is too large", text)
	}
	if err != nil {
		return 0, fmt.Errorf("%.60q is not a number", text)
	}
	return number, nil
}

// LeadingUnit returns the start of the text after a printed quantity, if that is a unit or the rest of one.
func LeadingUnit(quantity, after string) string {
	parts := printedPatterns().following.FindStringSubmatch(after)
	if parts == nil {
		return ""
	}
	space, word, labelsNext := parts[1], parts[2], parts[3] != ""
	last, _ := utf8.DecodeLastRuneInString(strings.TrimSpace(quantity))
	switch {
	case unicode.IsLetter(last) && space == "" && !strings.HasSuffix(quantity, " "):
		return word
	case unicode.IsLetter(last):
		return ""
	case space != "" && labelsNext && (word == "min" || strings.ContainsAny(parts[3], "=:") && len(word) == 1 && word != "s"):
		return "" // As in "avg 5 min 3", and "n=5 k=3".
	case parsePrintedUnit(word).dimension != unknown, space == "" && strings.IndexAny(word, "kKMG") == 0:
		return space + word
	}
	return ""
}

package graphfile

import (
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/lossybench/lossybench/internal/base/textfile"
)

// A line of an edge list is neither blank nor a comment.
type line struct {
	number int
	text   string
	cells  []string
	// attributes says that the line ended in networkx's {'weight': 3}.
	attributes bool
}

func readLines(text string) []line {
	var lines []line
	for i, text := range strings.Split(text, "\n") {
		l := line{number: i + 1, text: withoutComment(norm.NFC.String(text))}
		if brace := strings.IndexByte(l.text, '{'); brace >= 0 && strings.HasSuffix(l.text, "}") {
			l.text, l.attributes = strings.TrimSpace(l.text[:brace]), l.text[brace:] != "{}"
		}
		if len(words(l.text)) > 0 {
			lines = append(lines, l)
		}
	}
	return lines
}

func isSeparator(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"`, r) }

// words splits at every kind of separator, which is enough where all ids are numbers.
func words(text string) []string { return strings.FieldsFunc(text, isSeparator) }

func startsWithDigit(word string) bool { return word != "" && '0' <= word[0] && word[0] <= '9' }

// withoutComment keeps a spreadsheet's #REF!, which is a link gone wrong, and the # of a name such as "Rack #2".
func withoutComment(text string) string {
	before, after, found := strings.Cut(text, "#")
	if strings.HasPrefix(text, "%") {
		return ""
	}
	if found {
		first, known := words("#" + after)[0], words(before)
		isError := first != "#" && textfile.IsMissing(first)
		onlyNumbers := !slices.ContainsFunc(known, func(word string) bool { return !isNumber(word) && word != "{}" })
		standsAlone := first == "#" && strings.HasPrefix(after, " ") && strings.TrimSpace(before) != before
		if !isError && (onlyNumbers || standsAlone && strings.Count(before, `"`)%2 == 0) {
			text = before
		}
	}
	// A tab may stand for an empty cell.
	return strings.TrimFunc(text, func(r rune) bool { return r != '\t' && unicode.IsSpace(r) })
}

func isNumber(cell string) bool {
	_, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	return err == nil && strings.ContainsAny(cell, "0123456789")
}

// wholeNumber also reads 2.0 and 2.000e+00, as numpy writes ids.
func wholeNumber(cell string) (int, bool) {
	if n, err := strconv.Atoi(cell); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(cell, 64)
	_, fraction, _ := strings.Cut(cell, ".")
	// 1.000 could be a thousand.
	written := fraction != "" && len(fraction) != 3 || strings.Contains(strings.ToLower(cell), "e+")
	return int(f), err == nil && written && f > -1e9 && f < 1e9 && f == float64(int(f))
}

func isWhole(cell string) bool {
	_, whole := wholeNumber(cell)
	return whole
}

// separatorOf is the one that most lines have, or else a space.
func separatorOf(lines []line) rune {
	for _, separator := range "\t;," {
		having := 0
		for _, l := range lines {
			// Spaces separate the likes of "Perth,+Australia Sydney,+Australia 5".
			cells, spaced := split(l.text, separator), strings.Fields(l.text)
			if len(cells) > 1 && (len(spaced) != 3 || !isNumber(spaced[2]) || isNumber(cells[len(cells)-1]) || len(cells) < 3) {
				having++
			}
		}
		if 2*having >= len(lines) {
			return separator
		}
	}
	return ' '
}

// split drops the empty cells at the end.
func split(text string, separator rune) []string {
	if separator == ' ' {
		text = strings.Join(strings.Fields(text), " ")
	}
	cells := strings.Split(text, string(separator))
	// A reader for every line of a large file would take seconds.
	if strings.Contains(text, `"`) {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = separator, true, separator != '\t'
		cells, _ = reader.Read() // With lazy quotes, the only error is an empty line.
	}
	for i, cell := range cells {
		cells[i] = strings.Join(strings.Fields(cell), " ")
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// splitLines fills in the cells, less any empty columns on the left.
func splitLines(lines []line) {
	separator, margin := separatorOf(lines), -1
	for i := range lines {
		l := &lines[i]
		l.cells = split(l.text, separator)
		if first := slices.IndexFunc(l.cells, func(cell string) bool { return cell != "" }); first >= 0 && (margin < 0 || first < margin) {
			margin = first
		}
	}
	for i := range lines {
		lines[i].cells = lines[i].cells[min(max(margin, 0), len(lines[i].cells)):]
	}
}

package textfile

import (
	"slices"
	"strings"
	"unicode"
)

// HasWord says that a heading such as "src_region" or "AvgRTT" has one of some lower-case words.
func HasWord(heading string, words ...string) bool {
	var spaced strings.Builder
	previous := ' '
	for _, r := range heading {
		if unicode.IsLower(previous) && unicode.IsUpper(r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	own := strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(own, func(word string) bool { return slices.Contains(words, word) })
}

// EndColumns finds the two columns of a header that name the ends of a link.
func EndColumns(header []string) (from, to int, found bool) {
	from = slices.IndexFunc(header, func(cell string) bool { return HasWord(cell, "source", "src", "from", "origin", "sender") })
	to = slices.IndexFunc(header, func(cell string) bool { return HasWord(cell, "destination", "dest", "dst", "to", "target", "receiver") })
	return from, to, from >= 0 && to >= 0 && from != to
}

// IsMissing says that a cell which should hold a name holds a spreadsheet's error, or a mark for no value.
func IsMissing(cell string) bool {
	isError := strings.HasPrefix(cell, "#") && cell == strings.ToUpper(cell) && strings.ContainsAny(cell, "!?") && !strings.Contains(cell, " ")
	return isError || slices.Contains([]string{"", "-", "–", "—", "?", "n/a", "#n/a", "nan", "null"}, strings.ToLower(cell))
}

package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A comma separates the values of a list. These patterns find where the user may
// have meant it as part of one number. They are compiled on first use, since
// initialisers run in every node.
var (
	thousands = lazyPattern(`^[1-9]\d{0,2}(,\d{3})+(\.\d+)?[^\d,.]*$`)
	// A number such as 048 can only be a group of thousands, wherever it stands.
	zeroGroup = lazyPattern(`(?:^|,)([1-9]\d{0,2},0\d\d[^\d,]*)(?:,|$)`)
	// Among more values, only a lone digit is taken for the start of a decimal.
	decimalWithUnit = lazyPattern(`^(\d+,\d+ ?[^\d,. ]+)$|(?:^|,)(\d,\d+ ?[^\d,. ]+)(?:,|$)`)
	bareDecimal     = lazyPattern(`^(0,\d+|\d,\d)$`)
	oneOrTwo        = lazyPattern(`^\d+,\d+\D*$`)
)

const quotedComma = `\,`

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// listsNames says that a key's numbers name nodes or regions, and are no quantities.
func listsNames(key string) bool { return key == "regions" || slices.Contains(linkEnds, key) }

// split reads a value with commas as a list.
func split(v value) ([]value, error) {
	const hidden = "\x00" // which neither an argument nor a text file can hold
	var values []value
	for i, text := range strings.Split(strings.ReplaceAll(v.text, quotedComma, hidden), ",") {
		part := v
		part.text = strings.TrimSpace(strings.ReplaceAll(text, hidden, ","))
		part.glued = i > 0 && strings.HasPrefix(text, strings.ReplaceAll(part.text, ",", hidden))
		if part.text == "" {
			return nil, v.errorf("%.60q has an empty value", v.text)
		}
		values = append(values, part)
	}
	return values, nil
}

// gluedRuns parts a list wherever a space follows the comma, and leaves out lone values.
func gluedRuns(values []value) (runs [][]value) {
	start := 0
	for end := 1; end <= len(values); end++ {
		if end < len(values) && values[end].glued {
			continue
		}
		if end-start > 1 {
			runs = append(runs, values[start:end])
		}
		start = end
	}
	return runs
}

// commaDoubt says how a run of glued values could be one value, if it could.
func commaDoubt(key string, run []value, takesFractions bool) error {
	const list = "If you mean a list, put a space after each comma"
	text := strings.Join(texts(run), ",")
	written, one := asOneNumber(key, text, takesFractions)
	if one != "" {
		return fmt.Errorf("%.60q could be one number or a list. If you mean one number, write %.60s. %s", written, one, list)
	}
	// In "node.py --peers a,b" the b is no command of its own.
	for i, v := range run[1:] {
		if !listsNames(key) && strings.Contains(run[i].text, " ") && !startsWithDigit(run[i].text) && !strings.ContainsAny(v.text, " /.") {
			return fmt.Errorf("%.60q could be one value or a list. If the comma is part of the value, write %s for it. %s", text, quotedComma, list)
		}
	}
	return nil
}

func startsWithDigit(text string) bool { return text[0] >= '0' && text[0] <= '9' }

// asOneNumber returns the part of a list that has another likely reading, and that reading.
func asOneNumber(key, text string, takesFractions bool) (written, one string) {
	if listsNames(key) {
		return "", ""
	}
	joined := strings.ReplaceAll(text, ",", "")
	nodes, _ := strconv.Atoi(joined)
	if thousands().MatchString(text) && (key != "nodes" || nodes <= maxNodes) {
		return text, joined
	}
	match := zeroGroup().FindStringSubmatch(text)
	if match != nil {
		return match[1], strings.ReplaceAll(match[1], ",", "")
	}
	match = decimalWithUnit().FindStringSubmatch(text)
	if match != nil {
		written = match[1] + match[2]
	} else if takesFractions {
		written = bareDecimal().FindString(text)
	}
	return written, strings.Replace(written, ",", ".", 1)
}

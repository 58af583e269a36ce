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
	// A number such as 048 can only be a group of thousands.
	thousandsOnly = lazyPattern(`^[1-9]\d{0,2},0\d\d(\D|$)`)
	thousands     = lazyPattern(`^[1-9]\d{0,2}(,\d{3})+(\.\d+)?[^\d,.]*$`)
	decimalComma  = lazyPattern(`(?:^|,)(\d,\d+ ?[^\d,. ]+)(?:,|$)`)
	oneOrTwo      = lazyPattern(`^\d+,\d+\D*$`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// listsNames says that a key's numbers name nodes or regions, and are no quantities.
func listsNames(key string) bool { return key == "regions" || slices.Contains(linkEnds, key) }

// split reads a value with commas as a list.
func (d *Draft) split(key string, v value) ([]value, error) {
	var values []value
	for text := range strings.SplitSeq(v.text, ",") {
		part := v
		if part.text = strings.TrimSpace(text); part.text == "" {
			return nil, v.errorf("%.60q has an empty value", v.text)
		}
		values = append(values, part)
	}
	if err := refuseThousands(key, values); err != nil {
		return nil, err
	}
	if one := asOneNumber(key, v.text); one != "" {
		d.warnings = append(d.warnings, fmt.Sprintf(
			"%s: %q is read as the list %s. If you mean one number, write %s. If you mean the list, put a space after each comma",
			v.where, v.text, strings.Join(texts(values), " and "), one))
		// If a part is refused, no warning is shown, so its error must explain the split.
		for i := range values {
			values[i].where = fmt.Sprintf("%s, where the comma makes %.60q a list", v.where, v.text)
		}
	}
	return values, nil
}

func refuseThousands(key string, values []value) error {
	for i := 1; i < len(values) && !listsNames(key); i++ {
		v := values[i]
		// A manifest holds the list that was run, however it came about.
		if pair := values[i-1].text + "," + v.text; thousandsOnly().MatchString(pair) && (v.source == nil || !v.source.isManifest) {
			return v.errorf("%.60q has a comma inside a number, but commas separate the values of a list: "+
				"write thousands without a comma, and decimals with a point", pair)
		}
	}
	return nil
}

// asOneNumber returns the other reading of a list, if it has a likely one.
func asOneNumber(key, text string) string {
	if listsNames(key) {
		return ""
	}
	if thousands().MatchString(text) {
		joined := strings.ReplaceAll(text, ",", "")
		if nodes, err := strconv.Atoi(joined); key == "nodes" && (err != nil || nodes > maxNodes) {
			return ""
		}
		return joined
	}
	if match := decimalComma().FindStringSubmatch(text); match != nil && key != "nodes" {
		return strings.Replace(match[1], ",", ".", 1)
	}
	return ""
}

// Package units reads quantities as people type them.
package units

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

// spaceBeforeUnit is compiled on first use, since initialisers run in every node.
var spaceBeforeUnit = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([0-9.])[\s\p{Zs}]+([^0-9.\s])`)
})

// normalise lowers the case and joins a number to its unit. It leaves a space
// between digits alone, so that "1 5ms" is an error and not 15 ms.
func normalise(text string) string {
	text = strings.ToLower(strings.TrimFunc(text, unicode.IsSpace))
	return spaceBeforeUnit().ReplaceAllString(text, "$1$2")
}

// ParseDuration reads a time that is not negative, such as "5ms" or "1.5 s".
func ParseDuration(text string) (time.Duration, error) {
	plain := normalise(text)
	d, err := time.ParseDuration(plain)
	if err != nil {
		if _, err := strconv.ParseFloat(plain, 64); err == nil {
			return 0, fmt.Errorf("%q has no unit: write %sms or %ss", text, plain, plain)
		}
		return 0, fmt.Errorf("%q is not a time: write it like 500us, 5ms or 1.5s", text)
	}
	if d < 0 {
		return 0, fmt.Errorf("%q is negative", text)
	}
	return d, nil
}

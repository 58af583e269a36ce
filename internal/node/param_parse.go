package node

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/base/units"
)

// OneOf parses one of some lower-case words, given in any case.
func OneOf(words ...string) func(string) (string, error) {
	return func(value string) (string, error) {
		word := strings.ToLower(strings.TrimSpace(value))
		if !slices.Contains(words, word) {
			return "", suggest.Unknown("value", value, words)
		}
		return word, nil
	}
}

// IntBetween parses a whole number from low to high.
func IntBetween(low, high int) func(string) (string, error) {
	return func(value string) (string, error) {
		n, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil || n < low || n > high {
			return "", fmt.Errorf("%q is not a whole number from %d to %d", value, low, high)
		}
		return strconv.Itoa(n), nil
	}
}

// FloatBetween parses a number from low to high.
func FloatBetween(low, high float64) func(string) (string, error) {
	return func(value string) (string, error) {
		f, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		if err == nil && f >= low && f <= high {
			return strconv.FormatFloat(f, 'f', -1, 64), nil
		}
		return "", fmt.Errorf("%q is not a number from %g to %g", value, low, high)
	}
}

// DurationAtLeast parses a time with its unit, such as 5ms.
func DurationAtLeast(low time.Duration) func(string) (string, error) {
	return func(value string) (string, error) {
		d, err := units.ParseDuration(value)
		if err != nil {
			return "", err
		}
		if d < low {
			return "", fmt.Errorf("%q is less than the minimum, %s", value, low)
		}
		return d.String(), nil
	}
}

// WordOr returns a parser that takes one word, or else what parse takes.
func WordOr(word string, parse func(string) (string, error)) func(string) (string, error) {
	return func(value string) (string, error) {
		if strings.EqualFold(strings.TrimSpace(value), word) {
			return word, nil
		}
		parsed, err := parse(value)
		if err != nil {
			return "", fmt.Errorf("%w; you can also write %s", err, word)
		}
		return parsed, nil
	}
}

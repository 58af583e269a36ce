package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// largest keeps a rate or a size exact in a float64.
const largest = 1 << 53

// split parts a quantity into its number, which is not negative, and its unit.
func split(text string) (number float64, unit string, ok bool) {
	plain := normalise(text)
	digits := strings.TrimRight(plain, "abcdefghijklmnopqrstuvwxyz/%")
	if strings.ContainsAny(digits, "x_") {
		return 0, "", false
	}
	number, err := strconv.ParseFloat(digits, 64)
	return math.Abs(number), plain[len(digits):], err == nil && number >= 0
}

// ParseShare reads "1%" or "0.01" as 0.01. It refuses a bare "1", which could
// mean one in a hundred or all.
func ParseShare(text string) (float64, error) {
	number, unit, ok := split(text)
	switch {
	case !ok || (unit != "" && unit != "%"):
		return 0, fmt.Errorf("%q is not a share from 0 to 100%%: write it like 0.5%%", text)
	case number > 100:
		return 0, fmt.Errorf("%q is above 100%%", text)
	case unit == "%":
		// Moving the point, unlike dividing, makes 0.7% exactly 0.007.
		return strconv.ParseFloat(strconv.FormatFloat(number, 'f', -1, 64)+"e-2", 64)
	case number == 1:
		return 0, fmt.Errorf("%q could mean 1%% or all: write 1%% or 100%%", text)
	case number > 1:
		return 0, fmt.Errorf("%q has no unit: write %g%%", text, number)
	}
	return number, nil
}

// ParseRate reads a rate such as "100mbit" or "1.5 Gbps", in bits a second.
// Prefixes are powers of 1000.
func ParseRate(text string) (int64, error) {
	number, unit, ok := split(text)
	if ok && unit == "" && number > 0 {
		return 0, fmt.Errorf("%q has no unit: write it like 100mbit", text)
	}
	if strings.Contains(text, "Bps") || strings.Contains(text, "B/s") {
		return 0, fmt.Errorf("%q is in bytes: write bits a second, like 100mbit", text)
	}
	prefix, inBits := cutSuffix(unit, "bit", "bits", "bit/s", "bits/s", "bps", "b/s")
	scale := decimalScale(prefix)
	if !ok || scale == 0 || (!inBits && unit != "") {
		return 0, fmt.Errorf("%q is not a rate: write it like 500kbit, 100mbit or 1gbit", text)
	}
	return whole(text, number*scale, "bit a second")
}

// ParseBytes reads a size such as "1500", "64kB" (64,000) or "64KiB" (65,536).
func ParseBytes(text string) (int, error) {
	number, unit, ok := split(text)
	prefix, _ := cutSuffix(unit, "bytes", "byte", "b")
	scale := decimalScale(prefix)
	if power := strings.Index("kmg", strings.TrimSuffix(prefix, "i")); len(prefix) == 2 && prefix[1] == 'i' && power >= 0 {
		scale = math.Pow(1024, float64(power+1))
	}
	if !ok || scale == 0 {
		return 0, fmt.Errorf("%q is not a size: write it like 1500, 64kB or 1MiB", text)
	}
	bytes, err := whole(text, number*scale, "byte")
	return int(bytes), err
}

func cutSuffix(unit string, suffixes ...string) (prefix string, found bool) {
	for _, suffix := range suffixes {
		if prefix, found = strings.CutSuffix(unit, suffix); found {
			break
		}
	}
	return prefix, found
}

// decimalScale is 0 for an unknown prefix.
func decimalScale(prefix string) float64 {
	return map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}[prefix]
}

// whole rounds an amount, but never to 0, which often means "no limit".
func whole(text string, amount float64, unit string) (int64, error) {
	switch {
	case amount > largest:
		return 0, fmt.Errorf("%q is too large", text)
	case amount > 0 && amount < 1:
		return 0, fmt.Errorf("%q is less than one %s", text, unit)
	}
	return int64(math.Round(amount)), nil
}

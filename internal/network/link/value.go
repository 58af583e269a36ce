package link

import (
	"cmp"
	"strconv"
	"time"
)

// A Value is a setting's value, in each form that an output needs.
type Value struct {
	// Text is for people, such as "5ms".
	Text string
	// Cell is for the CSV, in the unit that the column names. Empty means no value.
	Cell string
	// Number is in seconds, bits a second or bytes, or is a share or a count, if Numeric.
	Number  float64
	Numeric bool
	// Unset marks a setting that is off, and worth showing only beside one that is on.
	Unset bool
}

func number(text string, n float64) Value {
	return Value{Text: text, Cell: strconv.FormatFloat(n, 'f', -1, 64), Number: n, Numeric: true, Unset: n == 0}
}

func duration(d time.Duration) Value {
	v := number(d.String(), d.Seconds())
	v.Cell = strconv.FormatInt(int64(d), 10)
	return v
}

func share(s float64) Value { return number(exact(s*100)+"%", s) }

// limit is for a setting whose zero means no limit or the default, which has no place on a scale.
func limit(text string, n int64, zero string) Value {
	if n == 0 {
		return Value{Text: zero, Unset: true}
	}
	return number(text, float64(n))
}

func word[T ~string](text T) Value {
	if text == "" {
		return Value{Text: "none", Unset: true}
	}
	return Value{Text: string(text), Cell: string(text)}
}

func discipline(aqm AQM) Value {
	return Value{Text: string(cmp.Or(aqm, FIFO)), Cell: string(aqm), Unset: aqm == ""}
}

func onOrOff(on bool) Value {
	if !on {
		return Value{Text: "false", Unset: true}
	}
	return word("true")
}

func rerouteTime(d time.Duration) Value {
	switch d {
	case 0:
		return Value{Text: DefaultReroute.String(), Number: DefaultReroute.Seconds(), Numeric: true, Unset: true}
	case atOnce:
		return Value{Text: "0s", Cell: "0", Numeric: true}
	}
	return duration(d)
}

// exact prints a setting in full, less the noise of binary arithmetic.
func exact(f float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'g', 12, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func bitRate(bps int64) Value {
	value, unit := float64(bps), "bit"
	for _, larger := range []string{"kbit", "mbit", "gbit"} {
		if value >= 1000 {
			value, unit = value/1000, larger
		}
	}
	return limit(exact(value)+unit, bps, "none")
}

func plain(n float64) Value { return number(exact(n), n) }

// size shows a number of bytes with a suffix.
func size(suffix string) func(int) Value {
	return func(n int) Value { return limit(strconv.Itoa(n)+suffix, int64(n), "default") }
}

package summary

import (
	"encoding/json"
	"math"
	"strconv"
)

// A Unit is what a metric is measured in.
type Unit int

// The units.
const (
	Seconds Unit = iota
	PerSecond
	Count
	// Plain is for a workload's own figure, whose unit is unknown.
	Plain
	// BitRate is in bits per second, and a Share is from 0 to 1.
	BitRate
	Share
)

// Format writes a value to three digits, as "13.2ms" or "1.25M"; a count
// stays exact up to a million. NaN is "-" and +Inf is "never".
func (u Unit) Format(value float64) string {
	switch {
	case math.IsNaN(value):
		return "-"
	case math.IsInf(value, 0):
		return "never"
	case value == 0:
		return "0"
	case u == Plain:
		if value >= 1e5 && value < 1e15 {
			return strconv.FormatFloat(value, 'f', 0, 64)
		}
		return strconv.FormatFloat(value, 'g', 6, 64)
	case value < 0:
		return "-" + u.Format(-value)
	case u == Seconds:
		return scaled(value*1e9, "ns", "µs", "ms", "s")
	case u == BitRate:
		return scaled(value, "bit/s", "kbit/s", "Mbit/s", "Gbit/s")
	case u == Share:
		return strconv.FormatFloat(value, 'f', 3, 64)
	case u == Count && value < 1e6:
		return strconv.FormatFloat(math.Round(value*10)/10, 'f', -1, 64)
	default:
		return scaled(value, "", "k", "M", "G")
	}
}

// scaled picks among suffixes that each stand for a thousand of the one before.
func scaled(value float64, suffixes ...string) string {
	for len(suffixes) > 1 && value >= 999.5 {
		value, suffixes = value/1000, suffixes[1:]
	}
	decimals := 2
	if value >= 99.95 {
		decimals = 0
	} else if value >= 9.995 {
		decimals = 1
	}
	return strconv.FormatFloat(value, 'f', decimals, 64) + suffixes[0]
}

// Plural writes a count of things, as in "1 node" or "3 nodes".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// A Number is a float whose JSON is null when it is not finite.
type Number float64

// MarshalJSON implements [json.Marshaler].
func (n Number) MarshalJSON() ([]byte, error) {
	if !finite(float64(n)) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

// Stored converts a value to the unit of result files, where times are whole nanoseconds.
func (u Unit) Stored(value float64) Number {
	if u == Seconds {
		return Number(math.Round(value * 1e9))
	}
	return Number(value)
}

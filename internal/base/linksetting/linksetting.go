// Package linksetting describes each setting of the emulated network once: as a
// flag, as a key of scenario files, as a column, and as text in a table or label.
package linksetting

import (
	"slices"
	"strconv"
	"time"
)

// A Record has the fields of reports.Link, which converts to it. A field that
// is added to only one of them therefore stops the build.
type Record struct {
	Name        string
	Delay       time.Duration
	Loss        float64
	Jitter      time.Duration
	JitterShape string
	Burst       float64
	Duplicate   float64
	Reorder     float64
	Rate        int64
	NodeRate    int64
	Queue       int
	MTU         int
	Matrix      string
	LocalRTT    time.Duration
	Overrides   string
	RateTrace   string
	NodeRateIn  int64
}

// A Scope is what a setting applies to.
type Scope int

// The scopes of settings.
const (
	// PerLink settings may differ between links.
	PerLink Scope = iota
	// WholeNetwork settings have one value for all links.
	WholeNetwork
	// Described settings are text in results that stands for a file or a section.
	Described
)

// A Setting is one thing that can be chosen about the network.
type Setting struct {
	// Name is the flag and the key, and Column is the field of the CSV.
	Name, Column string
	Scope        Scope
	Help         string
	// Of reads the setting from a record.
	Of func(Record) Value
}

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

// All lists the settings in the order of the flags. The axes of a sweep have that
// order too, so changing it would stop a stored sweep from resuming.
func All() []Setting {
	return []Setting{
		{"delay", "delay_ns", PerLink, "one-way delay of each link, such as 5ms", delay},
		{"jitter", "jitter_ns", PerLink, "spread of the delay, such as 1ms; packets keep their order",
			func(r Record) Value { return duration(r.Jitter) }},
		{"jitter-shape", "jitter_shape", PerLink, "distribution of the jitter: uniform (the default), normal or pareto",
			func(r Record) Value { return word(r.JitterShape) }},
		{"loss", "loss", PerLink, "share of IP packets lost, such as 0.5%",
			func(r Record) Value { return alwaysShown(share(r.Loss)) }},
		{"burst", "burst", PerLink, "mean length of a run of losses, in packets (default: independent losses)",
			func(r Record) Value { return number(exact(r.Burst), r.Burst) }},
		{"duplicate", "duplicate", PerLink, "share of packets delivered twice",
			func(r Record) Value { return share(r.Duplicate) }},
		{"reorder", "reorder", PerLink, "share of packets held back so that later ones overtake them",
			func(r Record) Value { return share(r.Reorder) }},
		{"rate", "rate_bps", PerLink, "capacity of each link in each direction, such as 100mbit",
			func(r Record) Value { return limit(bitRate(r.Rate), r.Rate, "none") }},
		{"rate-trace", "rate_trace", PerLink, "Mahimahi trace file that sets the capacity of each link over time, used instead of --rate",
			func(r Record) Value { return word(r.RateTrace) }},
		{"queue", "queue_bytes", PerLink, "bytes that may wait for a rate limit, such as 64KiB (default: one round trip's worth)",
			func(r Record) Value { return limit(strconv.Itoa(r.Queue)+"B", int64(r.Queue), "default") }},
		{"node-rate", "node_rate_bps", WholeNetwork, "capacity of all that a node sends, such as 1gbit",
			func(r Record) Value { return limit(bitRate(r.NodeRate), r.NodeRate, "none") }},
		{"node-rate-in", "node_rate_in_bps", WholeNetwork, "capacity of all that a node receives, such as 1gbit",
			func(r Record) Value { return limit(bitRate(r.NodeRateIn), r.NodeRateIn, "none") }},
		{"mtu", "mtu", WholeNetwork, "largest IP packet, in bytes (default 1500)",
			func(r Record) Value { return limit(strconv.Itoa(r.MTU), int64(r.MTU), "default") }},
		{"local-rtt", "local_rtt_ns", WholeNetwork, "round trip within a region that the matrix leaves blank (default 1ms)",
			func(r Record) Value { return duration(r.LocalRTT) }},
		{"matrix", "matrix", Described, "", func(r Record) Value { return word(r.Matrix) }},
		{"overrides", "overrides", Described, "", func(r Record) Value { return word(r.Overrides) }},
	}
}

// InOrder lists the named settings first, and then the others. With it an output
// keeps its own order, and still gains each new setting.
func InOrder(first ...string) []Setting {
	rank := func(s Setting) int {
		if i := slices.Index(first, s.Name); i >= 0 {
			return i
		}
		return len(first)
	}
	return slices.SortedStableFunc(slices.Values(All()), func(a, b Setting) int { return rank(a) - rank(b) })
}

// delay has no number under a matrix, since a zero would be plotted as a link without delay.
func delay(r Record) Value {
	if r.Matrix != "" {
		return Value{Text: "matrix", Unset: true}
	}
	return alwaysShown(duration(r.Delay))
}

func alwaysShown(v Value) Value {
	v.Unset = false
	return v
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

func word(text string) Value {
	if text == "" {
		return Value{Text: "none", Unset: true}
	}
	return Value{Text: text, Cell: text}
}

// exact prints a setting in full, less the noise of binary arithmetic.
func exact(f float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'g', 12, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func bitRate(bps int64) string {
	value, unit := float64(bps), "bit"
	for _, larger := range []string{"kbit", "mbit", "gbit"} {
		if value >= 1000 {
			value, unit = value/1000, larger
		}
	}
	return exact(value) + unit
}

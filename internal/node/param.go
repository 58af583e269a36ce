package node

import (
	"strconv"
	"time"
)

// A Param is a key that --set and scenario files can give a workload or a transport.
type Param struct {
	Name, Help string
	// Default is the value when none is given.
	Default string
	// Derive, if set, computes the default for each cell, and Default describes it in
	// words. Tables get a column for a derived value that differs between their rows.
	Derive func(Sweep) string
	// Parse checks a value and returns its one spelling. Nil takes any text.
	Parse func(value string) (string, error)
	// File says that a value which Parse refuses may be the path of a text
	// file. Its text is stored with the results; see [Params.File].
	File bool
	// Describe, if set, reads such a file before any trial is laid out. An error refuses the run.
	Describe func(text string) (FileSummary, error)
	// Applies, if set, says whether the parameter has an effect beside a cell's other
	// values. Where it has none, results leave it out, and sweeping it adds no cells.
	Applies func(Params) bool
	// NeedsFaults says that the parameter has an effect only in trials with faults.
	NeedsFaults bool
}

// A FileSummary is what a run must know about the file that a parameter names.
type FileSummary struct {
	// Nodes holds what the file calls each node, node 1 first, if it lays out the
	// nodes. --nodes then defaults to their number, and each trial stores their names.
	Nodes []string
	// Warnings say what the file holds that is ignored.
	Warnings []string
	// Doubt, if set, says how else the file could be read. It refuses a new run, but not a stored one.
	Doubt error
}

// Sweep is what a sweep has chosen for one cell, and all that a default may depend on.
// The worst cases cover the cell's links and those that its faults set.
type Sweep struct {
	// MaxNodes is the cell's value of --nodes.
	MaxNodes int
	// MaxDelay is the longest one-way delay, with allowances for jitter and for
	// the time that a packet takes to pass a rate limit.
	MaxDelay time.Duration
	// MinDelay is the shortest one-way delay before any fault.
	MinDelay time.Duration
	// MaxLoss is a share, from 0 to 1. It is 0 if there are faults: timers then set
	// the result, and a formula must not pass for an effect of loss.
	MaxLoss float64
	Faults  bool
	// FaultsEnd is the time of the last fault, or of its end if it has a length.
	FaultsEnd time.Duration
	// Params holds the values that were set, the fixed defaults, and the derived
	// defaults of the parameters that come earlier in the workload's list.
	Params Params
}

// Params holds parsed parameter values by name. The typed getters return zero
// for a value of another form, such as a word allowed beside numbers.
type Params struct {
	Values map[string]string
	// Files holds the text of each value that named a file.
	Files map[string]string
}

// String returns a value as [Param.Parse] spelled it.
func (p Params) String(name string) string { return p.Values[name] }

// Int returns a value that is a whole number.
func (p Params) Int(name string) int {
	n, _ := strconv.Atoi(p.Values[name])
	return n
}

// Float returns a value that is a number.
func (p Params) Float(name string) float64 {
	f, _ := strconv.ParseFloat(p.Values[name], 64)
	return f
}

// Duration returns a value that is a time.
func (p Params) Duration(name string) time.Duration {
	d, _ := time.ParseDuration(p.Values[name])
	return d
}

// File returns the text of the file that a value named, if it named one.
func (p Params) File(name string) (text string, ok bool) {
	text, ok = p.Files[name]
	return text, ok
}

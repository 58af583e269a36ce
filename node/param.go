package node

import (
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

type (
	// A Param is a key that --set and scenario files can give a workload. It has
	// a Name, a Help text and a Default, and its Parse function checks a value.
	Param = node.Param
	// Params holds parsed values by name. Its methods String, Int, Float and Duration read them.
	Params = node.Params
	// Sweep is what a sweep has chosen for one cell, and all that a derived default may depend on.
	Sweep = node.Sweep
)

// OneOf parses one of some lower-case words, given in any case.
func OneOf(words ...string) func(string) (string, error) { return node.OneOf(words...) }

// IntBetween parses a whole number from low to high.
func IntBetween(low, high int) func(string) (string, error) { return node.IntBetween(low, high) }

// FloatBetween parses a number from low to high.
func FloatBetween(low, high float64) func(string) (string, error) {
	return node.FloatBetween(low, high)
}

// DurationAtLeast parses a time with its unit, such as 5ms.
func DurationAtLeast(low time.Duration) func(string) (string, error) {
	return node.DurationAtLeast(low)
}

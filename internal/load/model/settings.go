package model

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	maxKeys = 1_000_000
	// The smallest value has room for its number, and a message has room for a few of the largest.
	minValueSize, maxValueSize = 16, 256 << 10
)

func storeParams() []node.Param {
	return []node.Param{
		readsParam(), valueSizeParam(),
		{
			Name: "keys", Help: "the number of keys, or 'moving' for a few at a time that are then replaced by new ones",
			Default: "moving", Parse: node.WordOr("moving", node.IntBetween(1, maxKeys)),
		},
		{Name: "key-distribution", Help: "how a key is drawn: uniform or zipf", Default: "uniform", Parse: node.OneOf("uniform", "zipf")},
	}
}

func readsParam() node.Param {
	return node.Param{Name: "reads", Help: "the share of reads", Default: "50%", Parse: ParseShare}
}

// ParseShare is the Parse of a parameter such as 5%.
func ParseShare(value string) (string, error) {
	share, err := units.ParseShare(value)
	return strconv.FormatFloat(100*share, 'g', 12, 64) + "%", err
}

func valueSizeParam() node.Param {
	return node.Param{
		Name: "value-size", Help: "the bytes of each value, which is then a string, or 'small' for Maelstrom's values",
		Default: "small", Parse: node.WordOr("small", parseValueSize),
	}
}

func parseValueSize(value string) (string, error) {
	size, err := units.ParseBytes(value)
	if err == nil && (size < minValueSize || size > maxValueSize) {
		err = fmt.Errorf("%q is not a size from %d bytes to %dKiB", value, minValueSize, maxValueSize>>10)
	}
	return strconv.Itoa(size), err
}

func settleParam() node.Param {
	return node.Param{Name: "settle", Help: "the time that nodes get to agree before the final reads", Default: "10s", Parse: node.DurationAtLeast(0)}
}

func consistencyParam() node.Param {
	return node.Param{
		Name: "consistency", Help: "what the transactions promise: read-uncommitted, read-committed, serializable or strict-serializable",
		Default: "strict-serializable", Parse: node.OneOf(consistencyNames()...),
	}
}

func checkTimeoutParam() node.Param {
	return node.Param{Name: "check-timeout", Help: "the real time that the check of the history may take", Default: "1m", Parse: node.DurationAtLeast(time.Millisecond)}
}

// Settings are a model with the values of its parameters in one trial. One that it lacks is zero.
type Settings struct {
	Model *Model
	Seed  uint64
	// Settle is the time that the nodes get to agree before the final reads.
	Settle time.Duration

	reads  float64
	values values
	// keys is 0 for moving keys.
	keys         int
	zipf         bool
	consistency  consistency
	checkTimeout time.Duration
}

// With reads the model's parameters.
func (m *Model) With(seed uint64, p node.Params) Settings {
	s := Settings{
		Model: m, Seed: seed, Settle: p.Duration("settle"), checkTimeout: p.Duration("check-timeout"),
		values: newValues(p.Int("value-size")), keys: p.Int("keys"), zipf: p.String("key-distribution") == "zipf",
		consistency: consistency(max(slices.Index(consistencyNames(), p.String("consistency")), 0)),
	}
	s.reads, _ = units.ParseShare(p.String("reads"))
	return s
}

// Validate refuses settings that cannot work with a load of so many operations. It takes 0 if their number is not known.
func (s Settings) Validate(operations int) error {
	if s.zipf && s.keys == 0 {
		return errors.New("key-distribution=zipf needs a number of keys, as in keys=1000")
	}
	if !s.Model.GrowsSet {
		return nil
	}
	// The average read returns half of all values.
	count := float64(operations)
	valueBytes := len(s.values.shorten([]byte(s.values.of(operations/3)))) + 1
	if count*s.reads*count*(1-s.reads)/2*float64(valueBytes) > maxHistoryBytes {
		return fmt.Errorf("each read returns the whole set, so the answers would exceed the history's limit of %d MiB: lower reads, op-rate or duration", maxHistoryBytes>>20)
	}
	return nil
}

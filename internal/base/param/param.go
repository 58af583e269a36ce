// Package param declares the parameters of workloads and transports, and gives them their values.
package param

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/base/textfile"
)

// MaxFileBytes is the size of the largest file that a parameter may name.
const MaxFileBytes = 1 << 20

// An Input is a value as it was written. Only Text is required.
type Input struct {
	Text string
	// Where begins each error. The default is the parameter's name.
	Where string
	// ReadFile reads the file that Text names. The default takes Text for a path.
	ReadFile func(limit int64) (string, error)
}

// Inputs takes plain texts by name.
func Inputs(texts map[string]string) map[string]Input {
	inputs := map[string]Input{}
	for name, text := range texts {
		inputs[name] = Input{Text: text}
	}
	return inputs
}

// Resolve parses each declared parameter's input, or else its default. It
// refuses an input that is not declared.
func Resolve(declared []Declaration, inputs map[string]Input) (Params, error) {
	resolved := Params{Values: map[string]string{}, Files: map[string]string{}}
	for _, d := range declared {
		input, given := inputs[d.Name]
		if !given {
			input.Text = d.Default
		}
		if err := resolved.set(d, input); err != nil {
			return Params{}, fmt.Errorf("%s: %w", cmp.Or(input.Where, d.Name), err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if _, known := resolved.Values[name]; !known {
			return Params{}, suggest.Unknown("parameter", name, slices.Sorted(maps.Keys(resolved.Values)))
		}
	}
	return resolved, nil
}

func (r Params) set(d Declaration, input Input) (err error) {
	r.Values[d.Name] = input.Text
	if d.Parse == nil {
		return nil
	}
	parsed, parseErr := d.Parse(input.Text)
	if parseErr == nil || !d.File {
		r.Values[d.Name] = parsed
		return parseErr
	}
	if input.ReadFile == nil {
		input.ReadFile = func(limit int64) (string, error) { return textfile.Read(input.Text, limit) }
	}
	r.Files[d.Name], err = input.ReadFile(MaxFileBytes)
	if missing, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; nor is %s a file", parseErr, missing.Path)
	}
	return err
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

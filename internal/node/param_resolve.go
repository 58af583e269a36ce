package node

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/base/textfile"
)

// MaxParamFileBytes is the size of the largest file that a parameter may name.
const MaxParamFileBytes = 1 << 20

// A ParamInput is a value as it was written. Only Text is required.
type ParamInput struct {
	Text string
	// Where begins each error. The default is the parameter's name.
	Where string
	// ReadFile reads the file that Text names. The default takes Text for a path.
	ReadFile func(limit int64) (string, error)
}

// ParamInputs takes plain texts by name.
func ParamInputs(texts map[string]string) map[string]ParamInput {
	inputs := map[string]ParamInput{}
	for name, text := range texts {
		inputs[name] = ParamInput{Text: text}
	}
	return inputs
}

// ResolveParams parses each declared parameter's input, or else its default. It
// refuses an input that is not declared.
func ResolveParams(declared []Param, inputs map[string]ParamInput) (Params, error) {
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

func (r Params) set(d Param, input ParamInput) (err error) {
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
	r.Files[d.Name], err = input.ReadFile(MaxParamFileBytes)
	if missing, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; nor is %s a file", parseErr, missing.Path)
	}
	return err
}

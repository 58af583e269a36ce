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

// ResolveParams parses each declared parameter's text, or else its default. It
// refuses a name that is not declared.
func ResolveParams(declared []Param, texts map[string]string) (Params, error) {
	resolved := NewParams()
	for _, p := range declared {
		text, given := texts[p.Name]
		if !given {
			text = p.Default
		}
		if err := (ParamInput{Text: text}).ParseInto(resolved, p); err != nil {
			return Params{}, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if _, known := resolved.Values[name]; !known {
			return Params{}, suggest.Unknown("parameter", name, slices.Sorted(maps.Keys(resolved.Values)))
		}
	}
	return resolved, nil
}

// NewParams returns a set without values.
func NewParams() Params { return Params{Values: map[string]string{}, Files: map[string]string{}} }

// ParseInto makes the input the value of one parameter.
func (input ParamInput) ParseInto(values Params, p Param) error {
	if err := values.set(p, input); err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(input.Where, p.Name), err)
	}
	return nil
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

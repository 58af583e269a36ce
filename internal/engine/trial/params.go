package trial

import (
	"maps"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
)

// Complete adds to cell.Params a value for each parameter that it lacks. input gets
// the text of each default, and says how to read it or what to read in its place.
func Complete(params []node.Param, cell node.Sweep, input func(p node.Param, text string) node.ParamInput) (node.Params, error) {
	values := node.NewParams()
	maps.Copy(values.Values, cell.Params.Values)
	maps.Copy(values.Files, cell.Params.Files)
	cell.Params = values

	var fixed, derived []node.Param
	for _, p := range params {
		_, isSet := values.Values[p.Name]
		switch {
		case isSet:
		case p.Derive == nil:
			fixed = append(fixed, p)
		default:
			derived = append(derived, p)
		}
	}
	for _, p := range slices.Concat(fixed, derived) {
		text := p.Default
		if p.Derive != nil {
			text = p.Derive(cell)
		}
		if err := input(p, text).ParseInto(values, p); err != nil {
			return node.Params{}, err
		}
	}
	return values, nil
}

// Defaults parses the values in set, reading any files that they name, and
// gives the workload's other parameters their defaults.
func Defaults(w node.Workload, cell node.Sweep, set map[string]string) (node.Params, error) {
	notDerived := slices.DeleteFunc(slices.Clone(w.Params), func(p node.Param) bool {
		_, isSet := set[p.Name]
		return p.Derive != nil && !isSet
	})
	resolved, err := node.ResolveParams(notDerived, set)
	if err != nil {
		return node.Params{}, err
	}
	cell.Params = resolved
	return Complete(w.Params, cell, func(_ node.Param, text string) node.ParamInput { return node.ParamInput{Text: text} })
}

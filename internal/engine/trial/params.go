package trial

import (
	"github.com/lossybench/lossybench/internal/base/param"
	"github.com/lossybench/lossybench/node"
)

// Declarations describes parameters to [param.Resolve], with the defaults that they have in a sweep.
func Declarations(params []node.Param, sweep node.Sweep) []param.Declaration {
	declared := make([]param.Declaration, len(params))
	for i, p := range params {
		declared[i] = param.Declaration{Name: p.Name, Default: p.Default, Parse: p.Parse, File: p.File}
		if p.Derive != nil {
			declared[i].Default = p.Derive(sweep)
		}
	}
	return declared
}

// Defaults parses the values in set, reading any files that they name, and
// gives the workload's other parameters their defaults.
func Defaults(w node.Workload, sweep node.Sweep, set map[string]string) (node.Params, error) {
	resolved, err := param.Resolve(Declarations(w.Params, sweep), param.Inputs(set))
	return node.Params(resolved), err
}

package scenario

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/network/link"
)

// The link settings that name files, or say how to read them.
const (
	matrixKey = "matrix"
	oneWayKey = "matrix-one-way"
	traceKey  = "rate-trace"
)

// A matrixSource is a matrix as it was asked for.
type matrixSource struct {
	value
	oneWay bool
}

func (r *resolver) matrix(v value, oneWay bool) (*link.Matrix, error) {
	if preset := strings.ToLower(v.text); slices.Contains(link.Presets(), preset) {
		return link.LoadMatrix(preset)
	}
	source := matrixSource{v, oneWay}
	if r.matrices[source] == nil {
		text, err := r.files.read(v, link.MaxMatrixBytes)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%q is neither a file nor a preset (%s)", v.path(), strings.Join(link.Presets(), ", "))
		} else if err != nil {
			return nil, err
		}
		parse := link.ParseMatrix
		if oneWay {
			parse = link.ParseOneWayMatrix
		}
		matrix, err := parse(v.text, text)
		if err != nil {
			return nil, err
		}
		for _, warning := range matrix.Warnings {
			r.warnf("%s", warning)
		}
		put(&r.matrices, source, matrix)
	}
	return r.matrices[source], nil
}

// addTrace reads the file that a value of rate-trace names, if it names one.
func (r *resolver) addTrace(into *map[string]*link.Trace, v value) error {
	var named link.Model
	if err := named.Set(traceKey, v.text); err != nil || named.RateTrace == "" {
		return err
	}
	if r.traces[v] == nil {
		text, err := r.files.read(v, link.MaxTraceBytes)
		if err != nil {
			return err
		}
		trace, err := link.ParseTrace(v.text, text)
		if err != nil {
			return err
		}
		put(&r.traces, v, trace)
	}
	put(into, v.text, r.traces[v])
	return nil
}

// withTracesOf adds the traces that a schedule's faults switch to.
func (n network) withTracesOf(s schedule) network {
	n.Traces = maps.Clone(n.Traces)
	for name, trace := range s.traces {
		put(&n.Traces, name, trace)
	}
	return n
}

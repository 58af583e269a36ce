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

// A matrixFile is a matrix and how its file was read.
type matrixFile struct {
	*link.Matrix
	link.Reading
}

func (r *resolver) setMatrix(n *network, v value) (err error) {
	preset := strings.ToLower(v.text)
	if slices.Contains(link.Presets(), preset) {
		n.Matrix, err = link.LoadMatrix(preset)
		return err
	}
	source := matrixSource{v, n.oneWay}
	file, known := r.matrices[source]
	if !known {
		if file, err = r.readMatrix(source); err != nil {
			return err
		}
		put(&r.matrices, source, file)
	}
	n.Matrix = file.Matrix
	if !r.isStored(v) {
		n.bareZeros = file.BareZeros
	}
	return nil
}

func (r *resolver) readMatrix(source matrixSource) (matrixFile, error) {
	text, err := r.files.read(source.value, link.MaxMatrixBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return matrixFile{}, fmt.Errorf("%q is neither a file nor a preset (%s)", source.path(), strings.Join(link.Presets(), ", "))
	} else if err != nil {
		return matrixFile{}, err
	}
	matrix, reading, err := link.ParseMatrix(source.text, text, source.oneWay)
	if err != nil {
		return matrixFile{}, err
	}
	for _, doubt := range reading.Doubts {
		if err := r.refuseIfNew(source.value, fmt.Errorf("matrix %s: %w", source.text, doubt)); err != nil {
			return matrixFile{}, err
		}
	}
	r.remarkf("matrix %s: %s", source.text, reading.Summary)
	return matrixFile{matrix, reading}, nil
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
		if trace.Reading() != "" {
			r.remarkf("trace %s: %s", v.text, trace.Reading())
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

package stack

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/order"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/ftps/layer"
)

// maxLayerBytes bounds the names and settings of a stack's layers, which the servers
// keep for each topic.
const maxLayerBytes = 512

// A Layer is one above view synchrony, with its settings.
type Layer struct {
	layer.Definition
	// Registered is false for a built-in layer.
	Registered bool
	Values     node.Params
}

// available puts a program's own layers first, so that they keep their names when a
// later release has a built-in layer of the same name.
func available() (layers []Layer) {
	for _, d := range layer.Registered() {
		layers = append(layers, Layer{Definition: d, Registered: true})
	}
	for _, d := range order.BuiltIn() {
		layers = append(layers, Layer{Definition: d})
	}
	return layers
}

// configure parses the settings, and fills in the defaults.
func (l *Layer) configure(settings map[string]string) error {
	var declared []node.Param
	for _, p := range l.Settings {
		declared = append(declared, node.Param{Name: p.Name, Default: p.Default, Parse: p.Parse})
	}
	resolved, err := node.ResolveParams(declared, settings)
	l.Values.Values = resolved.Values
	return err
}

// A reference is a layer as it travels between processes.
type reference struct {
	name       string
	registered bool
	settings   [][2]string
}

func (r *reference) Code(c *wire.Codec) {
	c.String(&r.name, maxLayerBytes)
	c.Bool(&r.registered)
	wire.List(c, &r.settings, maxLayerBytes, func(c *wire.Codec, pair *[2]string) {
		c.String(&pair[0], maxLayerBytes)
		c.String(&pair[1], maxLayerBytes)
	})
}

// add puts a layer below those that the stack has.
func (s *Stack) add(l Layer) error {
	r := reference{name: l.Name, registered: l.Registered}
	for _, key := range slices.Sorted(maps.Keys(l.Values.Values)) {
		r.settings = append(r.settings, [2]string{key, l.Values.Values[key]})
	}
	s.layers += string(new(wire.Coder).Encode(nil, &r))
	s.Total = s.Total || l.Properties&layer.TotalOrder != 0
	s.Causal = s.Causal || l.Properties&layer.CausalOrder != 0
	if len(s.layers) > maxLayerBytes {
		return fmt.Errorf("the names and settings of the layers above LoopBack take more than %d bytes", maxLayerBytes)
	}
	return nil
}

// Layers returns the stack's layers above view synchrony, from the top down. It fails
// for a stack from another program, if that has layers which this one lacks.
func (s Stack) Layers() (layers []Layer, err error) {
	known := available()
	for c := wire.Reader([]byte(s.layers)); len(c.Bytes()) > 0; {
		var r reference
		r.Code(&c)
		i := slices.IndexFunc(known, func(l Layer) bool { return l.Name == r.name && l.Registered == r.registered })
		if i < 0 || !c.OK() {
			return nil, fmt.Errorf("its QoS %q has the layer %q, which this program has not registered", s.Name, r.name)
		}
		l, settings := known[i], map[string]string{}
		for _, pair := range r.settings {
			settings[pair[0]] = pair[1]
		}
		if err := l.configure(settings); err != nil {
			return nil, fmt.Errorf("its QoS %q has another version of the layer %s: %w", s.Name, r.name, err)
		}
		layers = append(layers, l)
	}
	return layers, nil
}

// HasRegisteredOrder says that a program's own layer orders the messages.
func (s Stack) HasRegisteredOrder() bool {
	layers, _ := s.Layers()
	return slices.ContainsFunc(layers, func(l Layer) bool { return l.Registered && l.NewOrder != nil })
}

package stack

import (
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/layer"
)

func init() {
	codec := func(node.Params) layer.Codec { return nil }
	layer.Register(layer.Definition{Name: "Zip", NewCodec: codec, Settings: []node.Param{
		{Name: "level", Default: "3", Parse: node.IntBetween(1, 9)}, {Name: "remark"},
	}})
}

func withZip(attributes string) string {
	return mine(`<layer name="TopicFilter"/>`, `<layer name="TopicFilter"/><layer name="zipLayer" `+attributes+`/>`)
}

func TestAStackCarriesItsLayersAndTheirSettings(t *testing.T) {
	s, err := Parse(withZip(`level=" 07"`))
	if err != nil {
		t.Fatal(err)
	}
	layers, err := s.Layers()
	if err != nil || len(layers) != 2 || layers[0].Values.Int("level") != 7 || layers[1].Name != "TotalSequencer" || !s.Total || s.Causal {
		t.Errorf("%+v has the layers %+v (%v)", s, layers, err)
	}
	if other, _ := Parse(withZip(`level="8"`)); other.Group(1) == s.Group(1) {
		t.Error("members with different settings would meet in one group")
	}
	s.layers = strings.Replace(s.layers, "Zip", "Zap", 1)
	if _, err := s.Layers(); err == nil || !strings.Contains(err.Error(), `layer "Zap", which this program has not registered`) {
		t.Errorf("got %v", err)
	}
}

func TestErrorsInAddedLayersNameTheirCause(t *testing.T) {
	for want, text := range map[string]string{
		`layer Zip: level: "10" is not a whole number`: withZip(`level="10"`),
		`layer Zip: unknown parameter "depth"`:         withZip(`depth="1"`),
		"more than 512 bytes":                          withZip(`remark="` + strings.Repeat("x", 600) + `"`),
		"must come before TotalSequencer":              mine(`"LoopBack"`, `"Zip"`),
		`unknown layer "Zipp": did you mean "Zip"?`:    mine(`"TotalSequencer"`, `"Zipp"`),
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAProgramsLayerWinsOverABuiltInOneButNotOverAFixedOne(t *testing.T) {
	named := func(name string) []Layer {
		return append([]Layer{{Definition: layer.Definition{Name: name}, Registered: true}}, available()...)
	}
	if s, err := parse(mine(), clientLayers, named("TotalSequencer")); err != nil || s.Total {
		t.Errorf("got %+v (%v)", s, err)
	}
	if _, err := parse(mine(), clientLayers, named("stable")); err == nil || !strings.Contains(err.Error(), "belongs to the fixed layer Stable") {
		t.Errorf("got %v", err)
	}
}

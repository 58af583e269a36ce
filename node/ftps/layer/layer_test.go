package layer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/node"
)

func TestRegisterRefusesABadDefinition(t *testing.T) {
	t.Cleanup(func() { registry.definitions = nil })
	codec := func(node.Params) Codec { return nil }
	Register(Definition{Name: "Taken", NewCodec: codec})
	for want, d := range map[string]Definition{
		"needs a name":      {Name: "two words", NewCodec: codec},
		"registered twice":  {Name: "TAKEN", NewCodec: codec},
		"needs exactly one": {Name: "Empty"},
		"unknown property":  {Name: "Boastful", NewCodec: codec, Properties: 1 << 9},
		"has a setting":     {Name: "Named", NewCodec: codec, Settings: []node.Param{{Name: "name"}}},
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got %s, want %s", got, want)
				}
			}()
			Register(d)
		}()
	}
	if got := Registered(); len(got) != 1 {
		t.Errorf("%d layers are registered", len(got))
	}
}

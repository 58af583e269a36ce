package scenario

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/network/graphfile"
	"github.com/lossybench/lossybench/internal/network/link"
)

// setGraphFile must follow the other link settings, which replace what the file says.
func (r *resolver) setGraphFile(n *network, v value) error {
	text, err := r.files.read(v, graphfile.MaxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%q is neither a file nor %s", v.path(), link.DumbbellName)
	} else if err != nil {
		return err
	}
	backbone, err := graphfile.ParseBackbone(text, n.given, fault.IsCommonWord)
	if err == nil {
		err = r.refuseIfNew(v, backbone.Doubt)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", v.text, err)
	}
	r.remarkf("graph %s: %s", v.text, strings.Join(backbone.Reading, "\n  "))
	n.plan.name, n.plan.shape = v.text, backbone.Place
	n.plan.random = randomSettings(backbone.Worst, n.Model)
	return nil
}

// randomSettings lists what makes a file's edges random, unless the whole network has it too.
// Reports go by that to tell whether identical trials are exact.
func randomSettings(worst, whole link.Model) (settings []link.Setting) {
	for _, d := range link.Declarations() {
		inFile := d.Of(link.Record{Model: worst})
		if d.Random && inFile.Number > 0 && d.Of(link.Record{Model: whole}).Number == 0 {
			settings = append(settings, link.Setting{Key: d.Name, Value: inFile.Text})
		}
	}
	return settings
}

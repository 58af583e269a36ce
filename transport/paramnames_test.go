package transport_test

import (
	"testing"

	"github.com/lossybench/lossybench/internal/base/transportparam"
	"github.com/lossybench/lossybench/transport"
)

func TestReportsKnowEveryParameter(t *testing.T) {
	for _, name := range transport.Names() {
		for _, p := range transport.Params(name) {
			if !transportparam.Is(p.Name) {
				t.Errorf("add %s to package transportparam, or reports will take it for a workload's", p.Name)
			}
		}
	}
}

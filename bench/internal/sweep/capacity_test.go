package sweep

import (
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
)

func TestAClusterTooLargeIsRefusedWithItsEstimate(t *testing.T) {
	quic := transport.Settings{Name: "quic"}
	sparse := trial.Spec{Plan: node.Plan{Processes: 400}}
	mesh := trial.Spec{Plan: node.Plan{Processes: 400, Links: node.CompleteGraph(400)}}
	if err := fits(quic, sparse, 8<<30, 4096); err != nil {
		t.Errorf("400 nodes with no links: %v", err)
	}
	for want, err := range map[string]error{
		"79800 quic connections need about":       fits(quic, mesh, 8<<30, 4096),
		"file descriptors, and the limit is 1024": fits(quic, sparse, 8<<30, 1024),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

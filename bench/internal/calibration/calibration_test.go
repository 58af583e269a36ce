package calibration_test

import (
	"testing"

	"github.com/lossybench/lossybench/bench/internal/calibration"
	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/namespace"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
)

func TestMain(m *testing.M) {
	namespace.Init()
	m.Run()
}

func TestCalibrationMeasuresEachBackend(t *testing.T) {
	for _, b := range []backend.Backend{backend.Kernel, backend.Userspace} {
		t.Run(string(b), func(t *testing.T) {
			if b == backend.Kernel {
				namespacetest.NeedKernel(t)
			}
			c, err := calibration.Measure(t.Context(), b, 3000)
			// The seed is fresh, and 30 losses are expected: chance fails this once in a billion runs.
			if err != nil || c.MedianExcess <= 0 || c.MaxExcess < c.MedianExcess || c.PacketRate <= 0 || c.Lost < 3 || c.Lost > 70 {
				t.Errorf("got %+v, %v", c, err)
			}
		})
	}
}

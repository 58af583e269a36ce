package page

import (
	"testing"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

func TestAnExactFindingHasNoIntervalAndNoP(t *testing.T) {
	identical := func(transport string, ms float64) []reports.Trial {
		c := fixture.Cell("ring", 5, transport)
		c.Network = "virtual"
		return fixture.Elections(c, ms, ms, ms, ms, ms, ms)
	}
	wantText(t, render(t, fixture.Run(identical("tcp", 20), identical("quic", 10)), Options{}), "0.50× (exact)")
}

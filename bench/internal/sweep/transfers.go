package sweep

import (
	"fmt"
	"math"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
)

// transferRate is about the most bits a second that one of a plan's endless transfers can have.
// It is infinite if only the speed of the host would limit it.
func transferRate(spec trial.Spec, transfer node.Link) float64 {
	network := spec.Network
	path := network.AtMeanRate(network.Between(int(transfer.A), int(transfer.B)))
	rate := math.Inf(1)
	if path.Loss > 0 && path.Delay > 0 {
		rate = mathisRate(spec, path)
	}
	for _, limit := range []int64{path.Rate, network.NodeRate, network.NodeRateIn} {
		if limit > 0 {
			rate = min(rate, float64(limit))
		}
	}
	return rate
}

// mathisRate is Reno's under random loss, from Mathis et al., 1997.
func mathisRate(spec trial.Spec, path link.Model) float64 {
	return 8 * payloadPerPacket(spec) / (2 * path.Delay.Seconds()) * math.Sqrt(1.5/path.Loss)
}

// checkTransfers refuses a transfer that would keep virtual time from passing.
func checkTransfers(c scenario.Cell, spec trial.Spec) error {
	for _, transfer := range spec.Plan.Transfers {
		if math.IsInf(transferRate(spec, transfer), 1) {
			return fmt.Errorf("%s: nothing limits the flow %d>%d, since computing takes no time on --network virtual: "+
				"let it cross a rate limit, or give its path both delay and loss", c, transfer.A, transfer.B)
		}
	}
	return nil
}

// transferredBytes assumes that all endless transfers share one bottleneck.
func transferredBytes(spec trial.Spec) (bytes int64) {
	const most = 1e14 // This keeps an estimate from overflowing.
	for _, transfer := range spec.Plan.Transfers {
		bytes = max(bytes, int64(min(transferRate(spec, transfer)/8*spec.Plan.Duration.Seconds(), most)))
	}
	return bytes
}

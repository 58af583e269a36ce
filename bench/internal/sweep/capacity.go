package sweep

import (
	"fmt"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/hostmem"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/transport"
)

// Costs as measured, rounded up.
const (
	bytesPerNode = 6 << 20
	// A control socket, a device and a process handle.
	descriptorsPerNode = 3
	spareDescriptors   = 64
)

// fitsHost refuses a cluster that this machine cannot hold, with the estimate.
func fitsHost(over transport.Settings, spec trial.Spec) error {
	var descriptors syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &descriptors); err != nil {
		return fmt.Errorf("reading the descriptor limit: %w", err)
	}
	return fits(over, spec, hostmem.Free(), descriptors.Cur)
}

func fits(over transport.Settings, spec trial.Spec, memory int64, descriptors uint64) error {
	nodes, links := spec.Plan.Processes, len(spec.Plan.Links)
	if need := int64(nodes)*bytesPerNode + int64(links)*over.Cost().Bytes; need > memory {
		return fmt.Errorf("%d nodes with %d %s connections need about %.1f GiB of memory, and %.1f GiB is free: use fewer nodes, or --network virtual",
			nodes, links, over.Name, float64(need)/(1<<30), float64(memory)/(1<<30))
	}
	if need := uint64(nodes*descriptorsPerNode + spareDescriptors); need > descriptors {
		return fmt.Errorf("%d nodes need about %d file descriptors, and the limit is %d: raise it with ulimit -n, or use fewer nodes",
			nodes, need, descriptors)
	}
	return nil
}

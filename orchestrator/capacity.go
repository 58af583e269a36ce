package orchestrator

import (
	"fmt"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/base/hostmem"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/namespace"
)

// Costs as measured, rounded up.
const (
	bytesPerNode = 6 << 20
	// A control socket, a device and a process handle.
	descriptorsPerNode = 3
	spareDescriptors   = 64
)

// Fits refuses a cluster that this machine cannot hold, with the estimate.
func Fits(config Config, spec trial.Spec) error {
	var descriptors syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &descriptors); err != nil {
		return fmt.Errorf("reading the descriptor limit: %w", err)
	}
	return fits(config, spec, hostmem.Free(), descriptors.Cur)
}

func fits(config Config, spec trial.Spec, memory int64, descriptors uint64) error {
	nodes, links := spec.Plan.Processes, len(spec.Plan.Links)
	if need := int64(nodes)*bytesPerNode + int64(links)*config.Transport.Cost().Bytes; need > memory {
		return fmt.Errorf("%d nodes with %d %s connections need about %.1f GiB of memory, and %.1f GiB is free: use fewer nodes, or --network virtual",
			nodes, links, config.Transport.Name, float64(need)/(1<<30), float64(memory)/(1<<30))
	}
	if need := uint64(nodes*descriptorsPerNode + spareDescriptors); need > descriptors {
		return fmt.Errorf("%d nodes need about %d file descriptors, and the limit is %d: raise it with ulimit -n, or use fewer nodes",
			nodes, need, descriptors)
	}
	return nil
}

// ChooseBackend resolves auto, and refuses a backend that does not work here. For auto,
// why says what ruled the kernel backend out, if anything did.
func ChooseBackend(asked backend.Backend) (chosen backend.Backend, why string, err error) {
	if !asked.HasLinuxStack() {
		return asked, "", nil
	}
	if !initialised {
		return "", "", errNotInitialised
	}
	err = namespace.Probe()
	switch {
	case err == nil:
		return backend.Kernel, "", nil
	case asked == backend.Auto:
		return backend.Userspace, err.Error(), nil
	default:
		return "", "", fmt.Errorf("--network kernel does not work here: %w", err)
	}
}

package orchestrator

import (
	"fmt"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/hostmem"
	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/namespace"
	"github.com/lossybench/lossybench/internal/network/stack"
)

// Costs as measured, rounded up. A connection's is for one end, with the kernel's part.
const (
	bytesPerNode = 6 << 20
	// A control socket, a device and a process handle.
	descriptorsPerNode = 3
	spareDescriptors   = 64
)

var bytesPerConnection = map[string]int64{"tcp": 32 << 10, "tls": 96 << 10, "quic": 192 << 10}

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
	if need := int64(nodes)*bytesPerNode + 2*int64(links)*bytesPerConnection[config.Transport.Name]; need > memory {
		return fmt.Errorf("%d nodes with %d %s connections need about %.1f GiB of memory, and %.1f GiB is free: use fewer nodes, or --network virtual",
			nodes, links, config.Transport.Name, float64(need)/(1<<30), float64(memory)/(1<<30))
	}
	if need := uint64(nodes*descriptorsPerNode + spareDescriptors); need > descriptors {
		return fmt.Errorf("%d nodes need about %d file descriptors, and the limit is %d: raise it with ulimit -n, or use fewer nodes",
			nodes, need, descriptors)
	}
	return nil
}

// ChooseBackend resolves auto, kernel, userspace or virtual. For auto, why says what
// ruled the kernel backend out, if anything did.
func ChooseBackend(asked string) (backend stack.Backend, why string, err error) {
	if asked == string(stack.Userspace) || asked == string(stack.Virtual) {
		return stack.Backend(asked), "", nil
	}
	if asked != "auto" && asked != string(stack.Kernel) {
		return "", "", suggest.Unknown("network", asked, []string{"auto", string(stack.Kernel), string(stack.Userspace), string(stack.Virtual), "sim"})
	}
	if !initialised {
		return "", "", errNotInitialised
	}
	switch err := namespace.Probe(); {
	case err == nil:
		return stack.Kernel, "", nil
	case asked == "auto":
		return stack.Userspace, err.Error(), nil
	default:
		return "", "", fmt.Errorf("--network kernel does not work here: %w", err)
	}
}

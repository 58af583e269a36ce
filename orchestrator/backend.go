package orchestrator

import (
	"fmt"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/namespace"
)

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

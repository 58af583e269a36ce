// Package namespacetest lets tests ask for the kernel backend.
package namespacetest

import (
	"os"
	"sync"
	"testing"

	"github.com/lossybench/lossybench/internal/network/namespace"
)

var probe = sync.OnceValue(namespace.Probe)

// NeedKernel skips the test, and says why, where the kernel backend cannot run.
// It fails instead if LOSSYBENCH_REQUIRE_KERNEL is set. TestMain must have
// called [namespace.Init], as bench.Init does.
func NeedKernel(t testing.TB) {
	t.Helper()
	err := probe()
	switch {
	case err == nil:
	case os.Getenv("LOSSYBENCH_REQUIRE_KERNEL") != "":
		t.Fatalf("the kernel backend is required: %v", err)
	default:
		t.Skipf("needs the kernel backend: %v", err)
	}
}

package worker

import (
	"os"
	"strings"
)

const (
	// variable marks a process as a worker.
	variable = "LOSSYBENCH_WORKER"
	// Programs run in copies of a worker from which all memory has been removed. If the C library
	// has registered a restartable sequence there, Linux faults on it for ever.
	tunables, noRestartableSequences = "GLIBC_TUNABLES", ":glibc.pthread.rseq=0"
)

func workerEnvironment() []string {
	return append(os.Environ(), variable+"=1", tunables+"="+os.Getenv(tunables)+noRestartableSequences)
}

// restoreEnvironment gives programs the user's own. One that is this program again must not take itself for a worker.
func restoreEnvironment() {
	own := strings.TrimSuffix(os.Getenv(tunables), noRestartableSequences)
	// Only a bad name fails.
	_, _ = os.Unsetenv(variable), os.Unsetenv(tunables)
	if own != "" {
		_ = os.Setenv(tunables, own)
	}
}

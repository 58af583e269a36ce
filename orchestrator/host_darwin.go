package orchestrator

import (
	"math"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// runSelf starts this program again.
func runSelf(command *exec.Cmd) (err error) {
	if command.Path, err = os.Executable(); err != nil {
		return err
	}
	return command.Start()
}

// readCPUTimes returns nil: macOS does not say how long a process waited.
func readCPUTimes(int) *cpuTimes { return nil }

// freeMemory is all that the machine has, since macOS compresses what is idle.
func freeMemory() int64 {
	size, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return math.MaxInt64
	}
	return int64(size)
}

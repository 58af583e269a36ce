package orchestrator

import (
	"math"

	"golang.org/x/sys/unix"
)

// freeMemory is all that the machine has, since macOS compresses what is idle.
func freeMemory() int64 {
	size, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return math.MaxInt64
	}
	return int64(size)
}

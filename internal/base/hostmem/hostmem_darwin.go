// Package hostmem says how much memory this machine has to spare.
package hostmem

import (
	"math"

	"golang.org/x/sys/unix"
)

// Free is all that the machine has, since macOS compresses what is idle.
func Free() int64 {
	size, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return math.MaxInt64
	}
	return int64(size)
}

// Kills is zero, since macOS does not count the processes that it has killed for lack of memory.
func Kills() int64 { return 0 }

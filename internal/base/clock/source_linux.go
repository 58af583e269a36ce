package clock

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const source = unix.CLOCK_MONOTONIC

// read is a raw call for the reason that package rawio gives.
func read(now *unix.Timespec) error {
	if _, _, errno := unix.RawSyscall(unix.SYS_CLOCK_GETTIME, source, uintptr(unsafe.Pointer(now)), 0); errno != 0 {
		return errno
	}
	return nil
}

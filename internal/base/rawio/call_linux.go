package rawio

import (
	"syscall"
	"unsafe"
)

func read(fd uintptr, into []byte) (int, error) { return call(syscall.SYS_READ, fd, into) }
func write(fd uintptr, p []byte) (int, error)   { return call(syscall.SYS_WRITE, fd, p) }

// call needs a descriptor that never blocks, and so is never interrupted.
func call(number, fd uintptr, p []byte) (int, error) {
	count, _, errno := syscall.RawSyscall(number, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(count), nil
}

package rawio

import "syscall"

// macOS has no supported way past its C library, so these are ordinary calls.

func read(fd uintptr, into []byte) (int, error) { return syscall.Read(int(fd), into) }
func write(fd uintptr, p []byte) (int, error)   { return syscall.Write(int(fd), p) }

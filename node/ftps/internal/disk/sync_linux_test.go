package disk

import (
	"errors"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// withoutSyncs does some work in a thread of its own, in which the kernel fails every
// fdatasync. Only work that really asks the kernel for one can notice.
func withoutSyncs(t *testing.T, work func() error) error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the number of the call
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FDATASYNC, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EIO)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so that the thread ends with the goroutine
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		_, _, errno := syscall.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program)))
		if err != nil || errno != 0 {
			t.Errorf("cannot filter the thread's system calls: %v, %v", err, errno)
		}
		done <- work()
	}()
	return <-done
}

func TestAWriteSucceedsOnlyIfTheKernelHasSyncedIt(t *testing.T) {
	f := newFolder(t)
	f.write(f.appending(100))
	if err := withoutSyncs(t, func() error { return f.disk.Write(f.appending(100)) }); !errors.Is(err, syscall.EIO) {
		t.Errorf("a write that could not be synced returned %v", err)
	}
}

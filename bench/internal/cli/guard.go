package cli

import (
	"errors"
	"syscall"
	_ "unsafe" // for go:linkname

	"golang.org/x/sys/unix"
)

// setPanicOnExit0 is how go test keeps os.Exit(0) from passing for success. Go keeps it linkable.
//
//go:linkname setPanicOnExit0 internal/testlog.SetPanicOnExit0
func setPanicOnExit0(on bool)

// guarded runs work that calls a workload's plan or checker in this process. What those
// print goes to stderr, and not among the results, and os.Exit(0) panics.
func guarded(work func() error) error {
	results, err := unix.FcntlInt(uintptr(syscall.Stdout), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(results)
	if err := unix.Dup2(syscall.Stderr, syscall.Stdout); err != nil {
		return err
	}
	setPanicOnExit0(true)
	err = work()
	setPanicOnExit0(false)
	return errors.Join(err, unix.Dup2(results, syscall.Stdout))
}

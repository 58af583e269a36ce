//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"io"
	"math/rand/v2"
	"reflect"
	"sync"

	"gvisor.dev/gvisor/pkg/hostarch"
	"gvisor.dev/gvisor/pkg/sentry/arch"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
)

// A randomStream is safe for any goroutine.
type randomStream struct {
	mu     sync.Mutex
	source *rand.ChaCha8
}

func (s *randomStream) Read(into []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.source.Read(into)
}

// split returns a stream of its own, which follows from this one.
func (s *randomStream) split() *randomStream {
	var key [32]byte
	_, _ = s.Read(key[:]) // It cannot fail.
	return &randomStream{source: rand.NewChaCha8(key)}
}

// seededRandom is gVisor's own source. gVisor does not say who asks, so this takes
// the machine that ran last, which is wrong if another has run in between.
type seededRandom struct {
	host *Host
	real io.Reader
}

func (r seededRandom) Read(into []byte) (int, error) {
	m := r.host.latest.Load()
	if m == nil {
		return r.real.Read(into)
	}
	return m.kernelRandom.Read(into)
}

// giveRandom replaces what a system call took from [seededRandom], since here the caller is known.
func giveRandom(t *kernel.Task, to hostarch.Addr, count uintptr) error {
	bytes := make([]byte, count)
	_, _ = machineOf(t).programRandom.Read(bytes) // It cannot fail.
	_, err := t.CopyOutBytes(to, bytes)
	return err
}

func seedGetrandom(original kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		count, control, err := original(t, number, args)
		if err == nil {
			err = giveRandom(t, args[0].Pointer(), count)
		}
		return count, control, err
	}
}

func seedRead(original kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		count, control, err := original(t, number, args)
		if err == nil && isRandomDevice(t, args[0].Int()) {
			err = giveRandom(t, args[1].Pointer(), count)
		}
		return count, control, err
	}
}

func isRandomDevice(t *kernel.Task, descriptor int32) bool {
	file := t.GetFile(descriptor)
	if file == nil {
		return false
	}
	defer file.DecRef(t)
	// The type is not exported, and a stat for every read would be slow.
	return reflect.TypeOf(file.Impl()).String() == "*memdev.randomFD"
}

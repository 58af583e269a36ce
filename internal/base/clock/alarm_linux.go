package clock

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A descriptorTimer is a timerfd in Go's network poller, which wakes for it as
// promptly as for a socket.
type descriptorTimer struct {
	fd      int
	file    *os.File
	stopped chan struct{}
}

func newSystemTimer(clock Clock, ring func()) (timer, error) {
	fd, err := unix.TimerfdCreate(source, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if errors.Is(err, unix.ENOSYS) {
		return newPortableTimer(clock, ring)
	}
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	t := &descriptorTimer{fd: fd, file: os.NewFile(uintptr(fd), "alarm"), stopped: make(chan struct{})}
	go func() {
		defer close(t.stopped)
		var expirations [8]byte
		for {
			if _, err := t.file.Read(expirations[:]); err != nil {
				return
			}
			ring()
		}
	}()
	return t, nil
}

func (t *descriptorTimer) set(at time.Duration) {
	// A time of zero would disarm it.
	when := unix.ItimerSpec{Value: unix.NsecToTimespec(max(int64(at), 1))}
	_, _, errno := unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, uintptr(t.fd), unix.TFD_TIMER_ABSTIME, uintptr(unsafe.Pointer(&when)), 0, 0, 0)
	if errno != 0 {
		panic("setting an alarm: " + errno.Error())
	}
}

func (t *descriptorTimer) close() {
	t.file.Close()
	<-t.stopped
}

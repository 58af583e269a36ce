package session

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/lossybench/lossybench/internal/base/sockopt"
)

// heldOutput is more than a terminal can hold.
const heldOutput = 128 << 10

// ownsTerminal is false for a job in the background, which must not read the keyboard.
func ownsTerminal() bool {
	foreground, err := unix.IoctlGetInt(syscall.Stdin, unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp() && term.IsTerminal(syscall.Stdout)
}

// A terminal is a new one, which gets every key of the user's terminal, and has its size.
type terminal struct {
	near, far *os.File
	original  *term.State
	resizes   chan os.Signal
	shown     chan struct{}
}

func relayTerminal() (_ *terminal, err error) {
	t := &terminal{resizes: make(chan os.Signal, 1), shown: make(chan struct{})}
	if t.near, t.far, err = OpenTerminal(); err != nil {
		return nil, err
	}
	if t.original, err = term.MakeRaw(syscall.Stdin); err != nil {
		return nil, errors.Join(err, t.near.Close(), t.far.Close())
	}
	signal.Notify(t.resizes, syscall.SIGWINCH)
	t.resize()
	go func() {
		for range t.resizes {
			t.resize()
		}
	}()
	// An error of either copy means that one of the terminals has closed.
	go func() { _, _ = io.Copy(t.near, os.Stdin) }()
	go func() {
		defer close(t.shown)
		_, _ = io.Copy(os.Stdout, t.near)
	}()
	return t, nil
}

// files leaves the error output alone if the user has redirected it.
func (t *terminal) files() [3]*os.File {
	if term.IsTerminal(syscall.Stderr) {
		return [3]*os.File{t.far, t.far, t.far}
	}
	return [3]*os.File{t.far, t.far, os.Stderr}
}

// resize leaves a terminal whose size is unknown as it is.
func (t *terminal) resize() {
	size, err := unix.IoctlGetWinsize(syscall.Stdin, unix.TIOCGWINSZ)
	if err == nil {
		_ = control(t.near, func(fd int) error { return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, size) })
	}
}

func (t *terminal) close() {
	signal.Stop(t.resizes)
	close(t.resizes)
	_ = t.near.SetReadDeadline(time.Now())
	<-t.shown
	_ = control(t.near, showRest)
	t.far.Close()
	t.near.Close()
	_ = term.Restore(syscall.Stdin, t.original) // The user's terminal may have gone.
}

// showRest does not wait for the end of the output, since a process in the background may keep the terminal open.
func showRest(near int) error {
	rest, size := make([]byte, heldOutput), 0
	for size < len(rest) {
		more, _ := unix.Read(near, rest[size:])
		if more <= 0 {
			break
		}
		size += more
	}
	_, err := os.Stdout.Write(rest[:size])
	return err
}

// control leaves a file as it is, while Fd would make it block.
func control(file *os.File, use func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	return sockopt.Control(raw, use)
}

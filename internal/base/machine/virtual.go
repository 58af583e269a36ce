package machine

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// A Virtual machine lives in a testing/synctest bubble, where no signal of the host can reach its processes.
type Virtual interface {
	Machine
	// Pause and Resume stop and continue all its processes.
	Pause()
	Resume()
	// Terminate sends SIGTERM to them all.
	Terminate()
	// Skew puts its wall clock ahead of the true time.
	Skew(ahead time.Duration)
	// Charged is the time that their loops have taken, added up over all threads.
	Charged() time.Duration
	// Hold keeps them from their own code, for a part of one instant.
	Hold(bool)
	// Kill ends them, even if they are paused. Wait then returns once they hold no file, port or lock.
	Kill()
	Wait()
}

// Config describes one incarnation of a [Virtual] machine.
type Config struct {
	Node, Nodes, Incarnation int
	HostName                 string
	Seed                     uint64
	// SyncTime is how long each sync to disk takes.
	SyncTime time.Duration
	// Dir is the working directory. Empty leaves this process's.
	Dir string
	// User is nil if the commands keep this process's user.
	User *syscall.Credential
	// Folder, if set, is a folder of the host. The machine hides all else in the folder above it,
	// and makes its pipe for events there, at the path Events.
	Folder, Events string
	// Hosts, if set, replaces /etc/hosts.
	Hosts []byte
}

// CheckVirtual says why this system can have no [Virtual] machine.
func CheckVirtual() error {
	const pageBytes = 4 << 10
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" || os.Getpagesize() != pageBytes {
		return errors.New("in virtual time, programs need Linux on amd64 or arm64, with pages of 4 KiB")
	}
	return nil
}

// WithUnsupported adds to the end of a log the system calls that its program missed, if any.
func WithUnsupported(logTail string, s Starter) string {
	calls := s.Unsupported()
	if len(calls) == 0 {
		return logTail
	}
	return strings.TrimSpace(logTail + "\n[system calls that failed because --network virtual lacks them: " + strings.Join(calls, ", ") + "]")
}

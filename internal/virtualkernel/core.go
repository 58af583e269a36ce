//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mostSharers bounds the search for a core.
const mostSharers = 16

// keepToOneCore binds this process, and so the programs, to the core that has the fewest other trials.
// A program and its kernel take turns at each system call, and waking a second core doubles the cost of that.
// If anything fails, the trial is only slower.
func keepToOneCore() {
	cores := allowedCores()
	for sharer := range mostSharers {
		for _, core := range cores {
			if claim(fmt.Sprintf("@lossybench/core-%d/%d", core, sharer)) {
				moveTo(core)
				return
			}
		}
	}
}

// allowedCores starts with the one that Linux chose for this process.
func allowedCores() (cores []int) {
	var allowed unix.CPUSet
	var current uint32
	_, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&current)), 0, 0)
	if errno != 0 || unix.SchedGetaffinity(0, &allowed) != nil {
		return nil
	}
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	first, _ := slices.BinarySearch(cores, int(current))
	return slices.Concat(cores[first:], cores[:first])
}

// claim takes a name until this process ends. An abstract socket leaves no file, and this one takes no connections.
func claim(name string) bool {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	if unix.Bind(socket, &unix.SockaddrUnix{Name: name}) != nil {
		_ = unix.Close(socket)
		return false
	}
	return true
}

func moveTo(core int) {
	var only unix.CPUSet
	only.Set(core)
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		_ = unix.SchedSetaffinity(id, &only)
	}
}

package orchestrator

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// runSelf starts this very program, even if its file has since been replaced.
// The child dies with us, even while it is stopped.
func runSelf(command *exec.Cmd) error {
	command.Path = "/proc/self/exe"
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL
	return command.Start()
}

// monitorThread is the first that Go starts. It mostly waits behind its own
// process, and no message waits for it.
const monitorThread = 1

// readCPUTimes returns nil if the kernel keeps no scheduler statistics.
func readCPUTimes(pid int) *cpuTimes {
	folder := fmt.Sprintf("/proc/%d/task/", pid)
	listing, err := os.Open(folder)
	if err != nil {
		return nil
	}
	defer listing.Close()
	threads, _ := listing.Readdirnames(0) // Unsorted, and so oldest first.
	var total cpuTimes
	for i, thread := range threads {
		var times cpuTimes
		line, _ := os.ReadFile(folder + thread + "/schedstat")
		if _, err := fmt.Sscan(string(line), &times.ran, &times.waited); err == nil {
			total.ran += times.ran
			if i != monitorThread {
				total.waited += times.waited
			}
		}
	}
	if total.ran == 0 {
		return nil
	}
	return &total
}

// freeMemory is what the machine has, or less under a cgroup's limit.
func freeMemory() int64 {
	free := int64(math.MaxInt64)
	info, _ := os.ReadFile("/proc/meminfo")
	if _, after, ok := strings.Cut(string(info), "MemAvailable:"); ok {
		var kilobytes int64
		if _, err := fmt.Sscan(after, &kilobytes); err == nil {
			free = kilobytes << 10
		}
	}
	groups, _ := os.ReadFile("/proc/self/cgroup")
	_, group, _ := strings.Cut(string(groups), "0::")
	for group = filepath.Join("/", strings.TrimSpace(group)); ; group = filepath.Dir(group) {
		text, _ := os.ReadFile(filepath.Join("/sys/fs/cgroup", group, "memory.max"))
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			free = min(free, limit)
		}
		if group == "/" {
			return free
		}
	}
}

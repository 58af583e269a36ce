// Package hostmem says how much memory this machine has to spare.
package hostmem

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Free is what the machine has, or less under a cgroup's limit.
func Free() int64 {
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

// Kills counts the processes that the system has killed for lack of memory.
func Kills() (count int64) {
	counters, _ := os.ReadFile("/proc/vmstat")
	_, after, _ := strings.Cut(string(counters), "\noom_kill ")
	_, _ = fmt.Sscan(after, &count) // A system that does not say has none to show.
	return count
}

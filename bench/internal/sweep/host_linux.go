package sweep

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func hardware() (cpu string, memory int64) {
	info, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			cpu = strings.TrimSpace(value)
			break
		}
	}
	var system unix.Sysinfo_t
	if unix.Sysinfo(&system) == nil {
		memory = int64(system.Totalram) * int64(system.Unit)
	}
	return cpu, memory
}

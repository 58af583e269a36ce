package sweep

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/reports"
)

// describeHost leaves empty what the system does not say.
func describeHost() reports.Host {
	host := reports.Host{OS: runtime.GOOS, Arch: runtime.GOARCH, Cores: runtime.NumCPU(), Go: runtime.Version()}
	host.Name, _ = os.Hostname()
	host.CPU, host.Memory = hardware()
	var system unix.Utsname
	if unix.Uname(&system) == nil {
		host.Kernel = unix.ByteSliceToString(system.Release[:])
	}
	return host
}

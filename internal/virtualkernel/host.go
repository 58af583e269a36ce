//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
	_ "unsafe" // For linkname.

	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/pkg/cpuid"
	"gvisor.dev/gvisor/pkg/log"
	"gvisor.dev/gvisor/pkg/memutil"
	"gvisor.dev/gvisor/pkg/rand"
	"gvisor.dev/gvisor/pkg/sentry/pgalloc"
	"gvisor.dev/gvisor/pkg/sentry/platform"
	"gvisor.dev/gvisor/pkg/sentry/platform/systrap"
	"gvisor.dev/gvisor/pkg/sentry/seccheck"
	"gvisor.dev/gvisor/pkg/sentry/usage"
)

// lookPeriod is how long, in real time, programs may go without a system call before their reads of the clock are counted.
const lookPeriod = 20 * time.Millisecond

// latencyMonitoring starts a goroutine that wakes every 400 µs, to tune a way of polling that needs a second core.
//
//go:linkname latencyMonitoring gvisor.dev/gvisor/pkg/sentry/platform/systrap.latencyMonitoring
var latencyMonitoring sync.Once

// A Host is what the kernels of one trial share. gVisor keeps global state that belongs to the
// trial's bubble, so a process can have only one.
type Host struct {
	memory *pgalloc.MemoryFile
	files  hostFiles
	// platform runs the programs' own code. It must be made inside the bubble.
	platform func() (platform.Platform, error)
	umask    uint
	// writing is held during a write to a file that other trials may have open.
	writing sync.Mutex

	// switches counts the times that a thread went back to its own code, and latest is the machine that ran last.
	switches atomic.Uint64
	latest   atomic.Pointer[Machine]

	mu       sync.Mutex
	machines []*Machine
}

// NewHost must be called outside the bubble, since some of its goroutines wait in real system calls for ever.
func NewHost() (*Host, error) {
	keepToOneCore()
	log.SetTarget(&log.Writer{Next: io.Discard})
	log.SetLevel(log.Warning)
	cpuid.Initialize()
	seccheck.Initialize()
	hookSystemCalls()
	latencyMonitoring.Do(func() {})
	if err := usage.Init(); err != nil {
		return nil, err
	}
	var system unix.Sysinfo_t
	if err := unix.Sysinfo(&system); err != nil {
		return nil, os.NewSyscallError("sysinfo", err)
	}
	usage.MinimumTotalMemoryBytes = system.Totalram * uint64(system.Unit)
	h := &Host{platform: sync.OnceValues(newPlatform), umask: uint(unix.Umask(0))}
	unix.Umask(int(h.umask))
	const name = "programs"
	descriptor, err := memutil.CreateMemFD(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	if h.memory, err = pgalloc.NewMemoryFile(os.NewFile(uintptr(descriptor), name), pgalloc.MemoryFileOpts{DisableMemoryAccounting: true}); err != nil {
		return nil, err
	}
	if h.files, err = serveHostFiles(h.memory); err != nil {
		return nil, fmt.Errorf("opening the host's files for the programs: %w", err)
	}
	rand.Reader = seededRandom{h, rand.Reader}
	go h.findClockLoops()
	return h, nil
}

func newPlatform() (platform.Platform, error) {
	p, err := systrap.New(platform.Options{})
	if err != nil {
		return nil, fmt.Errorf("programs in virtual time need ptrace and seccomp, which a container or kernel.yama.ptrace_scope may forbid: %w", err)
	}
	return p, nil
}

// computing lists the machines that are running a program's own code.
func (h *Host) computing() (machines []*Machine) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, m := range h.machines {
		if m.computing.Load() > 0 {
			machines = append(machines, m)
		}
	}
	return machines
}

// findClockLoops runs in real time. Reading the clock takes no system call, so a loop that waits in that way is at first unseen.
func (h *Host) findClockLoops() {
	var before uint64
	for range time.Tick(lookPeriod) {
		now := h.switches.Load()
		if now == before {
			for _, m := range h.computing() {
				m.clock.hide()
			}
		}
		before = now
	}
}

// Busy names the program that is keeping the clock from moving, if one is. It is for use outside the bubble.
func (h *Host) Busy() string {
	m := h.latest.Load()
	if computing := h.computing(); len(computing) > 0 {
		m = computing[0]
	}
	if m == nil || m.thread.Load() == nil {
		return "a program"
	}
	return fmt.Sprintf("the program %q on node %d", m.thread.Load().task.Load().Name(), m.config.Node)
}

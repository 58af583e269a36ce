package attach

import (
	"errors"
	"net"
	"os"
	"syscall"
)

var errNotLinux = errors.New("network namespaces need Linux: use a Linux machine or virtual machine")

// Isolate has nothing to do on macOS, where only the userspace backend runs.
func Isolate(Backend, *syscall.SysProcAttr) {}

// Probe says why the kernel backend cannot run here.
func Probe() error { return errNotLinux }

func joinKernel(Config) (Stack, *os.File, error) { return nil, nil, errNotLinux }
func checkKernelTCP(TCPOptions) error            { return errNotLinux }
func supervise(*net.UnixConn, []string) error    { return errNotLinux }
func readCounters(string) (Counters, error)      { return Counters{}, errNotLinux }

package stack

import (
	"errors"
	"os"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/backend"
)

// ErrNotLinux says why the kernel backend cannot run here.
var ErrNotLinux = errors.New("network namespaces need Linux: use a Linux machine or virtual machine")

// Isolate has nothing to do on macOS, where only the userspace backend runs.
func Isolate(backend.Backend, *syscall.SysProcAttr) {}

// IsolateProgram has nothing to do on macOS, where no program can be a node.
func IsolateProgram(*syscall.SysProcAttr) {}

func joinKernel(Config) (Stack, *os.File, error) { return nil, nil, ErrNotLinux }

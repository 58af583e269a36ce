package namespace

import "github.com/lossybench/lossybench/internal/network/stack"

// Probe says why the kernel backend cannot run here.
func Probe() error { return stack.ErrNotLinux }

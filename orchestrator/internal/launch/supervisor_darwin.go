package launch

import "github.com/lossybench/lossybench/internal/network/stack"

func supervise() error { return stack.ErrNotLinux }

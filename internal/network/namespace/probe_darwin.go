package namespace

import "net"

// Probe says why the kernel backend cannot run here.
func Probe() error { return stack.ErrNotLinux }

func supervise(*net.UnixConn, []string) error { return stack.ErrNotLinux }
